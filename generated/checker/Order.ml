(* Extracted from Order.v by make -C proofs extract. Do not edit. *)
open Certificate
open Loops
open Machine

(** val height : stage -> int **)

let height = function
| Done -> 0
| Fetched -> 1
| Arrived -> (Checked.double 1)
| Popped -> (Checked.double_plus_one 1)

(** val is_done : event -> bool **)

let is_done e =
  Checked.eqb (height e.stage_of) 0

(** val same_event : event -> event -> bool **)

let same_event a b =
  (&&)
    ((&&)
      ((&&) (Checked.eqb (height a.stage_of) (height b.stage_of))
        (Checked.eqb a.who b.who)) (Checked.eqb a.instance b.instance))
    (Checked.eqb a.dest b.dest)

(** val packets_of : op -> int **)

let packets_of o =
  match o.does with
  | Packets packets -> packets
  | _ -> 0

(** val max_of : op -> int **)

let max_of o =
  match o.does with
  | Messages max -> max
  | _ -> 0

(** val needs_of : op -> condition **)

let needs_of o =
  match o.does with
  | Local needs -> needs
  | _ -> AtOnce

(** val listed : (int * int) slice -> int -> (int * int) -> bool **)

let listed all slot k =
  (&&) (below slot all.items) (same (all.item slot) k)

(** val event_listed : event slice -> int -> event -> bool **)

let event_listed all slot e =
  (&&) (below slot all.items) (same_event (all.item slot) e)

(** val shift : table -> int -> event -> event **)

let shift t rounds e =
  { stage_of = e.stage_of; who = e.who; instance =
    (Checked.add e.instance (Checked.mul rounds (t.size e.who))); dest =
    e.dest }

(** val numbered : table -> event slice -> int -> event **)

let numbered t all x =
  shift t (Checked.div x all.items) (all.item (Checked.modulo x all.items))

(** val rank_of : order_hints -> event -> int **)

let rank_of c e =
  c.rank e.who e.instance

(** val fan_out_real : table -> order_hints -> int -> int -> bool **)

let fan_out_real t c c0 i =
  let all = c.fan_out c0 i in
  let real = (t.program c0 i).targets in
  (&&) (Checked.eqb all.items ((Checked.max 0) (List.length real)))
    (all_numbered 0 (fun j d -> Checked.eqb (all.item j) d) real)

(** val sends_to : table -> order_hints -> int -> int -> int -> bool **)

let sends_to t c c0 n d =
  (&&) (active t c0)
    (let all = c.fan_out c0 (Checked.modulo n (t.size c0)) in
     let slot = c.target_slot c0 (Checked.modulo n (t.size c0)) d in
     (&&) (below slot all.items) (Checked.eqb (all.item slot) d))

(** val same_lane : table -> int -> int -> int -> event -> bool **)

let same_lane t c n d e =
  (&&)
    ((&&)
      ((&&) ((&&) (Checked.eqb e.who c) (Checked.ltb e.instance n))
        (Checked.eqb e.dest d))
      (Checked.leb (height e.stage_of) (Checked.double 1)))
    (stays_behind (op_of t c n) (op_of t c e.instance))

(** val right_behind :
    table -> order_hints -> int -> int -> int -> event -> bool **)

let right_behind t c c0 n d e =
  (&&) (same_lane t c0 n d e) (sends_to t c c0 e.instance d)

(** val behind :
    table -> order_hints -> int -> int -> int -> event -> bool **)

let behind t c c0 n d e =
  (&&) ((&&) (Checked.eqb e.who c0) (Checked.eqb e.dest d))
    ((||) (right_behind t c c0 n d e)
      (let m = c.relay e in
       (&&)
         ((&&) (right_behind t c c0 m d e)
           (Checked.ltb 0 (packets_of (op_of t c0 m))))
         (right_behind t c c0 n d { stage_of = Arrived; who = c0; instance =
           m; dest = d })))

(** val implies : table -> order_hints -> event -> event -> bool **)

let implies t c a b =
  (&&) (Checked.eqb a.who b.who)
    (if is_done b
     then Checked.leb b.instance a.instance
     else (||)
            ((&&)
              ((&&) (Checked.eqb a.instance b.instance)
                (Checked.eqb a.dest b.dest))
              (Checked.leb (height b.stage_of) (height a.stage_of)))
            ((&&)
              ((&&) (Checked.leb (Checked.double 1) (height a.stage_of))
                (Checked.ltb 0 (packets_of (op_of t a.who a.instance))))
              (behind t c a.who a.instance a.dest b)))

(** val walk :
    table -> order_hints -> int -> event -> event -> path -> bool **)

let rec walk t c limit a b = function
| [] -> implies t c a b
| p0 :: p1 ->
  let (index, round) = p0 in
  (&&) (below index limit)
    (let f = c.facts.item index in
     (&&) (implies t c a (shift t round (premise f)))
       (walk t c limit (shift t round f.conclusion) b p1))

(** val follows : table -> order_hints -> event -> event -> bool **)

let follows t c a b =
  (||) (implies t c a b) (walk t c c.facts.items a b (c.route a b))

(** val completion : table -> int -> int -> int -> event **)

let completion t c n d =
  match (op_of t c n).does with
  | Packets _ -> { stage_of = Arrived; who = c; instance = n; dest = d }
  | Messages _ -> { stage_of = Popped; who = c; instance = n; dest = d }
  | Local _ -> passed c n

(** val posted_after_polls :
    table -> order_hints -> int -> int -> int -> event -> bool **)

let posted_after_polls t c c0 n d e =
  (&&)
    ((&&) ((&&) (Checked.eqb e.who d) (is_done e)) (is_post (op_of t c0 n)))
    (let m = c.last_poll d e.instance in
     (&&)
       (all_below (Checked.sub e.instance m) (fun i ->
         not (op_of t d (Checked.add (Checked.add m 1) i)).polls))
       (follows t c (begun c0 n) (passed d m)))

(** val lands_after : table -> order_hints -> event -> event -> bool **)

let lands_after t c w e =
  if is_done w
  then follows t c w e
  else (||)
         ((||) (behind t c w.who w.instance w.dest e)
           (posted_after_polls t c w.who w.instance w.dest e))
         (follows t c (begun w.who w.instance) e)

(* Extracted from Counters.v by make -C proofs extract. Do not edit. *)
open Certificate
open Loops
open Machine
open Order
open Staircase

(** val is_counter : (int * int) option -> (int * int) -> bool **)

let is_counter counter k =
  match counter with
  | Some k' -> same k' k
  | None -> false

(** val marked : op -> (int * int) option **)

let marked o =
  match needs_of o with
  | Waits (k, _) -> Some k
  | Resets k -> Some k
  | _ -> None

(** val count_of : op -> int **)

let count_of o =
  match needs_of o with
  | Waits (_, count) -> count
  | _ -> 0

(** val is_reset : op -> bool **)

let is_reset o =
  match needs_of o with
  | Resets _ -> true
  | _ -> false

(** val counter_of : table -> event -> (int * int) option **)

let counter_of t e =
  let o = op_of t e.who e.instance in
  (match e.stage_of with
   | Fetched -> if fetches o then held_by o.holder o.counts_fetch else None
   | Arrived -> held_by e.dest o.counts
   | _ -> None)

(** val weight : table -> event -> int **)

let weight t e =
  packets_of (op_of t e.who e.instance)

(** val carried : counter_hints -> (int -> int) -> int -> int **)

let carried h f x =
  Checked.add (f (Checked.modulo x h.increments.items))
    (Checked.mul (Checked.div x h.increments.items) h.rate)

(** val counted : table -> (int * int) -> counter_hints -> int -> int **)

let counted t k h x =
  Checked.add (t.start k) (carried h h.earlier_counts x)

(** val waited_through :
    table -> certificate -> (int * int) -> counter_hints -> int -> int -> int **)

let waited_through t c k h c0 n =
  Checked.add (Checked.mul (Checked.div n (t.size c0)) h.rate)
    (if is_counter (marked (op_of t c0 n)) k
     then c.tally c0 (Checked.modulo n (t.size c0))
     else 0)

(** val counter_listed : certificate -> (int * int) -> bool **)

let counter_listed c k =
  listed (counters c) (c.counter_slot k) k

(** val increment_listed : table -> certificate -> event -> bool **)

let increment_listed t c e =
  match counter_of t e with
  | Some k ->
    (||) (not (counter_listed c k))
      (event_listed (c.counter_info k).increments (c.increment_slot e) e)
  | None -> true

(** val mark_listed : table -> certificate -> int -> int -> bool **)

let mark_listed t c c0 i =
  match marked (t.program c0 i) with
  | Some k ->
    let h = c.counter_info k in
    (&&) ((&&) (counter_listed c k) (List.exists (Checked.eqb c0) h.waiters))
      (let all = (h.waiter_info c0).marks in
       let slot = c.mark_slot c0 i in
       (&&) (below slot all.items) (Checked.eqb (all.item slot) i))
  | None -> true

(** val counts_listed : table -> certificate -> int -> int -> bool **)

let counts_listed t c c0 i =
  (&&) (mark_listed t c c0 i)
    (List.for_all (fun d ->
      (&&)
        (increment_listed t c { stage_of = Fetched; who = c0; instance = i;
          dest = d })
        (increment_listed t c { stage_of = Arrived; who = c0; instance = i;
          dest = d })) (t.program c0 i).targets)

(** val increment_real :
    table -> certificate -> (int * int) -> counter_hints -> int -> bool **)

let increment_real t c k h j =
  let e = h.increments.item j in
  (&&)
    ((&&)
      ((&&)
        ((&&)
          ((&&) ((&&) (active t e.who) (below e.instance (t.size e.who)))
            (sends_to t c.order e.who e.instance e.dest))
          (is_counter (counter_of t e) k)) (Checked.ltb 0 (weight t e)))
      (Checked.eqb (c.increment_slot e) j))
    (Checked.eqb (h.earlier_counts (Checked.add j 1))
      (Checked.add (h.earlier_counts j) (weight t e)))

(** val in_sequence : table -> certificate -> counter_hints -> int -> bool **)

let in_sequence t c h j =
  let e = h.increments.item j in
  let first = h.increments.item 0 in
  let before = h.increments.item (Checked.max 0 (Checked.sub j 1)) in
  (&&)
    ((&&)
      ((&&) (Checked.leb (rank_of c.order before) (rank_of c.order e))
        (Checked.leb (h.level j) (carried h h.level (Checked.add j 1))))
      ((||) (not h.one_sender)
        ((&&) (Checked.eqb e.who first.who)
          (Checked.leb before.instance e.instance))))
    ((||) (not h.one_lane)
      ((&&) (Checked.eqb (height e.stage_of) (Checked.double 1))
        (op_of t e.who e.instance).is_ordered))

(** val mark_real :
    table -> certificate -> (int * int) -> int -> int slice -> int -> bool **)

let mark_real t c k c0 all x =
  let i = all.item x in
  (&&)
    ((&&)
      ((&&)
        ((&&) (below i (t.size c0)) (is_counter (marked (t.program c0 i)) k))
        (Checked.leb 0 (count_of (t.program c0 i))))
      ((||) (Checked.eqb x 0) (Checked.ltb (all.item (Checked.sub x 1)) i)))
    (Checked.eqb (c.tally c0 i)
      (Checked.add
        (if Checked.eqb x 0
         then 0
         else c.tally c0 (all.item (Checked.sub x 1)))
        (count_of (t.program c0 i))))

(** val waiter_real :
    table -> certificate -> (int * int) -> counter_hints -> int -> bool **)

let waiter_real t c k h c0 =
  let all = (h.waiter_info c0).marks in
  (&&)
    ((&&) ((&&) (active t c0) (Checked.ltb 0 all.items))
      (all_below all.items (mark_real t c k c0 all)))
    (Checked.eqb (c.tally c0 (all.item (Checked.sub all.items 1))) h.rate)

(** val counter_real : table -> certificate -> (int * int) -> bool **)

let counter_real t c k =
  let h = c.counter_info k in
  let n = h.increments.items in
  (&&)
    ((&&)
      ((&&)
        ((&&)
          ((&&) ((&&) (Checked.leb 0 (t.start k)) (Checked.ltb 0 n))
            (Checked.eqb (h.earlier_counts 0) 0))
          (Checked.eqb (h.earlier_counts n) h.rate))
        (all_below n (increment_real t c k h)))
      (all_below n (in_sequence t c h)))
    (List.for_all (waiter_real t c k h) h.waiters)

(** val counter_gated : table -> certificate -> (int * int) -> bool **)

let counter_gated t c k =
  let h = c.counter_info k in
  all_below h.increments.items (fun j ->
    let e = h.increments.item j in
    (&&)
      (List.for_all (fun c0 ->
        let g = (h.waiter_info c0).gate j in
        (&&) (Checked.ltb g (t.size c0))
          (follows t c.order (begun e.who e.instance) (passed c0 g)))
        h.waiters)
      (List.exists (fun c0 ->
        Checked.leb (h.level j)
          (waited_through t c k h c0 ((h.waiter_info c0).gate j))) h.waiters))

(** val let_through : table -> counter_hints -> int -> staircase **)

let let_through t h c =
  let w = h.waiter_info c in
  fold_below h.increments.items (fun s j ->
    add_stair (t.size c) (w.gate j) (weight t (h.increments.item j)) s)
    level_ground

(** val overfull_mark :
    table -> certificate -> (int * int) -> int -> int option **)

let overfull_mark t c k c0 =
  let h = c.counter_info k in
  let most = let_through t h c0 in
  let all = (h.waiter_info c0).marks in
  first_below all.items (fun x ->
    let i = all.item x in
    let o = t.program c0 i in
    let backlog =
      Checked.sub (Checked.add (t.start k) (height_at (t.size c0) i most))
        (Checked.sub (c.tally c0 i) (count_of o))
    in
    unless (Checked.leb backlog (if is_reset o then 0 else t.capacity k)) i)

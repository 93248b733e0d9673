(* Extracted from Flags.v by make -C proofs extract. Do not edit. *)
open Certificate
open Loops
open Machine
open Order

(** val first_pass : test -> int -> int -> int -> int option **)

let first_pass how held wanted stride =
  if passes how held wanted
  then Some 0
  else coq_when
         ((&&) ((&&) (Checked.ltb wanted held) (Checked.ltb 0 stride))
           (Checked.eqb (Checked.modulo (Checked.sub held wanted) stride) 0))
         (Checked.div (Checked.sub held wanted) stride)

(** val is_lower_bound : test -> bool **)

let is_lower_bound = function
| Equal -> false
| AtLeast -> true

(** val gone : await_hints -> int -> bool **)

let gone a x =
  match a.since with
  | Some first -> Checked.ltb x first
  | None -> false

(** val stored_by : table -> event -> int * int **)

let stored_by t e =
  match (op_of t e.who e.instance).stores with
  | Some store -> store
  | None -> (0, 0)

(** val stored_value : table -> (int * int) -> flag_hints -> int -> int **)

let stored_value t f h x =
  let n = h.storers.items in
  Checked.add (snd (stored_by t (h.storers.item (Checked.modulo x n))))
    (Checked.mul (Checked.div x n) (t.flag_stride f))

(** val flag_listed : certificate -> (int * int) -> bool **)

let flag_listed c f =
  listed (flags c) (c.flag_slot f) f

(** val stores_listed : table -> certificate -> int -> int -> bool **)

let stores_listed t c c0 i =
  match (t.program c0 i).stores with
  | Some p ->
    let (f, _) = p in
    List.for_all (fun d ->
      let e = completion t c0 i d in
      (||) (not (flag_listed c (d, f)))
        (event_listed (c.flag_info (d, f)).storers (c.store_slot e) e))
      (receivers (t.program c0 i))
  | None -> true

(** val store_real :
    table -> certificate -> (int * int) -> int -> event -> bool **)

let store_real t c f j e =
  let o = op_of t e.who e.instance in
  (&&)
    ((&&)
      ((&&)
        ((&&) ((&&) (active t e.who) (below e.instance (t.size e.who)))
          (same_event e (completion t e.who e.instance (fst f))))
        (if injects o
         then (&&) (sends_to t c.order e.who e.instance (fst f))
                (Checked.eqb (packets_of o) 1)
         else Checked.eqb o.holder (fst f)))
      (match o.stores with
       | Some _ -> Checked.eqb (fst (stored_by t e)) (snd f)
       | None -> false)) (Checked.eqb (c.store_slot e) j)

(** val stores_in_order : table -> certificate -> (int * int) -> bool **)

let stores_in_order t c f =
  let h = c.flag_info f in
  (&&)
    ((&&) (Checked.leb 0 (t.flag_stride f)) (Checked.ltb 0 h.storers.items))
    (all_below h.storers.items (fun j ->
      (&&)
        ((&&) (store_real t c f j (h.storers.item j))
          (lands_after t c.order (numbered t h.storers (Checked.add j 1))
            (h.storers.item j)))
        ((||) (not h.rising)
          (Checked.leb (stored_value t f h j)
            (stored_value t f h (Checked.add j 1))))))

(** val stale_values_gone :
    table -> (int * int) -> test -> int -> flag_hints -> await_hints -> int
    -> int -> bool **)

let stale_values_gone t f how wanted h a held x =
  match first_pass how held wanted (t.flag_stride f) with
  | Some q -> gone a (Checked.sub x (Checked.mul q h.storers.items))
  | None -> true

(** val waits_for :
    table -> certificate -> int -> int -> (int * int) -> test -> int ->
    flag_hints -> await_hints -> int -> bool **)

let waits_for t c c0 i f how wanted h a x =
  let n = h.storers.items in
  let first_round = Checked.max 0 (strides (Checked.sub 0 x) n) in
  let looked_at =
    match a.since with
    | Some first -> Checked.min n (Checked.sub x first)
    | None -> n
  in
  (&&)
    ((&&)
      (match a.since with
       | Some first ->
         follows t c.order (begun c0 i) (numbered t h.storers first)
       | None -> true)
      (stale_values_gone t f how wanted h a
        (Checked.sub (t.flag_start f)
          (Checked.mul first_round (t.flag_stride f)))
        (Checked.sub (Checked.sub 0 1) (Checked.mul first_round n))))
    ((||)
      ((&&) h.rising
        (Checked.ltb (stored_value t f h (Checked.sub x 1)) wanted))
      (all_below looked_at (fun j ->
        stale_values_gone t f how wanted h a
          (stored_value t f h (Checked.sub (Checked.sub x 1) j))
          (Checked.sub (Checked.sub x 1) j))))

(** val stays_true :
    table -> certificate -> int -> int -> (int * int) -> test -> int ->
    flag_hints -> await_hints -> bool **)

let stays_true t c c0 i f how wanted h a =
  let holds_for = fun n ->
    all_below n (fun j ->
      passes how (stored_value t f h (Checked.add a.latest j)) wanted)
  in
  (&&)
    ((||) (Checked.leb 0 a.latest)
      ((&&) (Checked.eqb a.latest (Checked.sub 0 1))
        (passes how (t.flag_start f) wanted)))
    (match a.spoiler with
     | Some x ->
       (&&) ((&&) (Checked.leb 0 x) (holds_for (Checked.sub x a.latest)))
         (lands_after t c.order (numbered t h.storers x) (passed c0 i))
     | None ->
       (||) ((&&) ((&&) (is_lower_bound how) h.rising) (holds_for 1))
         ((&&) ((||) (is_lower_bound how) (Checked.eqb (t.flag_stride f) 0))
           (holds_for h.storers.items)))

(** val await_of : op -> (((int * int) * test) * int) option **)

let await_of o =
  match needs_of o with
  | Awaits (f, how, wanted) -> Some ((f, how), wanted)
  | _ -> None

(** val await_follows_store : table -> certificate -> int -> int -> bool **)

let await_follows_store t c c0 i =
  match await_of (t.program c0 i) with
  | Some p ->
    let (p0, wanted) = p in
    let (f, how) = p0 in
    let a = c.await_info c0 i in
    (&&) (flag_listed c f)
      (match a.awaited with
       | Some x -> waits_for t c c0 i f how wanted (c.flag_info f) a x
       | None -> true)
  | None -> true

(** val await_not_missed : table -> certificate -> int -> int -> bool **)

let await_not_missed t c c0 i =
  match await_of (t.program c0 i) with
  | Some p ->
    let (p0, wanted) = p in
    let (f, how) = p0 in
    stays_true t c c0 i f how wanted (c.flag_info f) (c.await_info c0 i)
  | None -> true

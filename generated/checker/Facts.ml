(* Extracted from Facts.v by make -C proofs extract. Do not edit. *)
open Certificate
open Counters
open Loops
open Machine
open Order

(** val by_tightness :
    table -> certificate -> int -> int -> event -> int -> int -> (int * int)
    -> bool **)

let by_tightness t c c0 n e x cut k =
  let h = c.counter_info k in
  (&&)
    ((&&)
      ((&&) ((&&) (Checked.ltb x cut) (Checked.leb 0 cut))
        (Checked.leb (counted t k h cut) (carried h h.level cut)))
      (Checked.leb (counted t k h cut) (waited_through t c k h c0 n)))
    (implies t c.order (numbered t h.increments x) e)

(** val by_turns :
    table -> certificate -> int -> int -> event -> int -> (int * int) -> bool **)

let by_turns t c c0 n e x k =
  let h = c.counter_info k in
  let i = numbered t h.increments x in
  (&&)
    ((&&)
      ((&&) ((&&) h.one_sender (Checked.leb 0 x))
        (Checked.ltb i.instance
          (numbered t h.increments (Checked.add x 1)).instance))
      (Checked.leb (counted t k h (Checked.add x 1))
        (waited_through t c k h c0 n)))
    (implies t c.order (if h.one_lane then i else passed i.who i.instance) e)

(** val held_back : table -> certificate -> event -> event -> bool **)

let held_back t c e i =
  (||)
    ((&&) (Checked.eqb (height i.stage_of) (Checked.double 1))
      (behind t c.order i.who i.instance i.dest e))
    (follows t c.order (begun i.who i.instance) e)

(** val rounds_without :
    table -> certificate -> int -> int -> event -> waiter_hints -> int option
    -> int -> event -> int **)

let rounds_without t c c0 n e w blocked j i =
  let gated = Checked.max 0 (strides (Checked.sub n (w.gate j)) (t.size c0))
  in
  (match blocked with
   | Some round ->
     if (&&) (below round gated) (held_back t c e (shift t round i))
     then round
     else gated
   | None -> gated)

(** val by_counting :
    table -> certificate -> int -> int -> event -> (int -> int option) ->
    (int * int) -> bool **)

let by_counting t c c0 n e blocked k =
  let h = c.counter_info k in
  let w = h.waiter_info c0 in
  Checked.ltb
    (Checked.add (t.start k)
      (sum_below h.increments.items (fun j ->
        let i = h.increments.item j in
        let rounds = rounds_without t c c0 n e w (blocked j) j i in
        Checked.sub (Checked.mul (weight t i) rounds)
          (if (&&) (Checked.ltb 0 rounds) (implies t c.order i e)
           then 1
           else 0)))) (waited_through t c k h c0 n)

(** val by_draining : table -> certificate -> int -> int -> event -> bool **)

let by_draining t c c0 n e =
  (&&) (Checked.eqb e.dest c0)
    (follows t c.order (begun c0 n) { stage_of = Arrived; who = e.who;
      instance = e.instance; dest = c0 })

(** val by_awaiting :
    table -> certificate -> int -> int -> event -> (int * int) -> bool **)

let by_awaiting t c c0 n e f =
  let all = (c.flag_info f).storers in
  (match (c.await_info c0 (Checked.modulo n (t.size c0))).awaited with
   | Some x ->
     follows t c.order
       (numbered t all
         (Checked.add x (Checked.mul (Checked.div n (t.size c0)) all.items)))
       e
   | None -> false)

(** val by_quieting : table -> certificate -> int -> int -> event -> bool **)

let by_quieting t c c0 n e =
  (&&)
    ((&&) ((&&) (Checked.eqb e.who c0) (Checked.ltb e.instance n))
      (Checked.leb (height e.stage_of) (Checked.double 1)))
    (sends_to t c.order c0 e.instance e.dest)

(** val by_condition :
    table -> certificate -> int -> int -> event -> (int -> int option) -> bool **)

let by_condition t c c0 n e blocked =
  match needs_of (op_of t c0 n) with
  | Waits (k, _) -> by_counting t c c0 n e blocked k
  | Drains -> by_draining t c c0 n e
  | Awaits (f, _, _) -> by_awaiting t c c0 n e f
  | Quiets -> by_quieting t c c0 n e
  | _ -> false

(** val fact_justified : table -> certificate -> int -> bool **)

let fact_justified t c index =
  let f = c.order.facts.item index in
  let c0 = f.premise_client in
  let n = f.premise_instance in
  let e = f.conclusion in
  (&&)
    ((&&) ((&&) ((&&) (active t c0) (Checked.leb 0 n)) (active t e.who))
      (Checked.ltb e.instance (t.size e.who)))
    (let at_mark = fun rule ->
       match marked (op_of t c0 n) with
       | Some k -> rule k
       | None -> false
     in
     (||) (Checked.ltb index c.order.given)
       (match c.order.rule_of index with
        | Tight (x, cut) -> at_mark (by_tightness t c c0 n e x cut)
        | InTurn x -> at_mark (by_turns t c c0 n e x)
        | Needed blocked -> by_condition t c c0 n e blocked
        | Chain earlier -> walk t c.order index (premise f) e earlier))

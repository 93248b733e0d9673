(** The rules by which a fact is justified. docs/prover.md explains them. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Flags.

Section Facts.
Variables (T : table) (C : certificate).

(** Each rule shows that the instance [c n] completes only after [e]. *)
Section Rules.
Variables (c : client) (n : Z) (e : event).

Definition by_tightness (x cut : Z) (k : place) : bool :=
  let h := counter_info C k in
  (x <? cut) && (0 <=? cut) && (counted T k h cut <=? carried h (level h) cut) &&
  (counted T k h cut <=? waited_through T C k h c n) && implies T C (numbered T (increments h) x) e.

Definition by_turns (x : Z) (k : place) : bool :=
  let h := counter_info C k in
  let i := numbered T (increments h) x in
  one_sender h && (0 <=? x) && (instance i <? instance (numbered T (increments h) (x + 1))) &&
  (counted T k h (x + 1) <=? waited_through T C k h c n) &&
  implies T C (if one_lane h then i else passed (who i) (instance i)) e.

(** The increment [i] counts nothing before [e]. *)
Definition held_back (i : event) : bool :=
  (height (stage_of i) =? 2) && behind T C (who i) (instance i) (dest i) e ||
  follows T C (begun (who i) (instance i)) e.

(** How many rounds of an increment can count before both [e] and the wait. *)
Definition rounds_without (w : waiter_hints) (blocked : option Z) (j : Z) (i : event) : Z :=
  let gated := Z.max 0 (strides (n - gate w j) (size T c)) in
  match blocked with
  | Some round => if below round gated && held_back (shift T round i) then round else gated
  | None => gated
  end.

Definition by_counting (blocked : Z -> option Z) (k : place) : bool :=
  let h := counter_info C k in
  let w := waiter_info h c in
  start T k + sum_below (items (increments h)) (fun j =>
    let i := item (increments h) j in
    let rounds := rounds_without w (blocked j) j i in
    weight T i * rounds - (if (0 <? rounds) && implies T C i e then 1 else 0))
  <? waited_through T C k h c n.

Definition by_draining : bool :=
  (dest e =? c) && follows T C (begun c n) (Event Arrived (who e) (instance e) c).

Definition by_awaiting (f : place) : bool :=
  let all := storers (flag_info C f) in
  match awaited (await_info C c (n mod size T c)) with
  | Some x => follows T C (numbered T all (x + n / size T c * items all)) e
  | None => false
  end.

Definition by_quieting : bool :=
  (who e =? c) && (instance e <? n) && (height (stage_of e) <=? 2) && sends_to T C c (instance e) (dest e).

(** The rule for what the instance needs. *)
Definition by_condition (blocked : Z -> option Z) : bool :=
  match needs_of (op_of T c n) with
  | Waits k _ => by_counting blocked k
  | Drains => by_draining
  | Awaits f _ _ => by_awaiting f
  | Quiets => by_quieting
  | AtOnce | Resets _ => false
  end.

End Rules.

Definition fact_justified (index : Z) : bool :=
  let f := item (facts C) index in
  let c := premise_client f in
  let n := premise_instance f in
  let e := conclusion f in
  active T c && (0 <=? n) && active T (who e) && (instance e <? size T (who e)) &&
  let at_mark rule := match marked (op_of T c n) with Some k => rule k | None => false end in
  (index <? given C) ||
  match rule_of C index with
  | Tight x cut => at_mark (by_tightness c n e x cut)
  | InTurn x => at_mark (by_turns c n e x)
  | Needed blocked => by_condition c n e blocked
  | Chain earlier => walk T C index (premise f) e earlier
  end.

End Facts.

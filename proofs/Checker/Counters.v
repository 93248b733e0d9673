(** Checks on counters: that the hints describe the table, that gates hold, and that no count is
    lost or overflows. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Staircase Certificate Order.

Definition is_counter (counter : option place) (k : place) : bool :=
  match counter with Some k' => same k' k | None => false end.

(** A _mark_ is a wait or a reset. This is its counter, *)
Definition marked (o : op) : option place :=
  match needs_of o with
  | Waits k _ | Resets k => Some k
  | AtOnce | Drains | Awaits _ _ _ | Quiets => None
  end.

(** and what it takes from there. *)
Definition count_of (o : op) : Z :=
  match needs_of o with
  | Waits _ count => count
  | AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets => 0
  end.

Definition is_reset (o : op) : bool :=
  match needs_of o with
  | Resets _ => true
  | AtOnce | Waits _ _ | Drains | Awaits _ _ _ | Quiets => false
  end.

Section Counters.
Variables (T : table) (C : certificate).

(** The counter that the packets of an event raise on reaching its stage, and by how much. *)
Definition counter_of (e : event) : option place :=
  let o := op_of T (who e) (instance e) in
  match stage_of e with
  | Fetched => if fetches o then held_by (holder o) (counts_fetch o) else None
  | Arrived => held_by (dest e) (counts o)
  | Done | Popped => None
  end.

Definition weight (e : event) : Z := packets_of (op_of T (who e) (instance e)).

(** A quantity of round 0's increments, where each round adds the rate. *)
Definition carried (h : counter_hints) (f : Z -> Z) (x : Z) : Z :=
  f (x mod items (increments h)) + x / items (increments h) * rate h.

(** The counter's total when just the increments before [x] have counted. *)
Definition counted (k : place) (h : counter_hints) (x : Z) : Z :=
  start T k + carried h (earlier_counts h) x.

(** What [c] has waited for once it completes [n]: at least this, and at a mark exactly. *)
Definition waited_through (k : place) (h : counter_hints) (c : client) (n : Z) : Z :=
  n / size T c * rate h + if is_counter (marked (op_of T c n)) k then tally C c (n mod size T c) else 0.

(** * The hints leave nothing out *)

Definition counter_listed (k : place) : bool := listed (counters C) (counter_slot C k) k.

Definition increment_listed (e : event) : bool :=
  match counter_of e with
  | None => true
  | Some k =>
      negb (counter_listed k) || event_listed (increments (counter_info C k)) (increment_slot C e) e
  end.

Definition mark_listed (c : client) (i : Z) : bool :=
  match marked (program T c i) with
  | None => true
  | Some k =>
      let h := counter_info C k in
      counter_listed k && existsb (Z.eqb c) (waiters h) &&
      let all := marks (waiter_info h c) in
      let slot := mark_slot C c i in
      below slot (items all) && (item all slot =? i)
  end.

Definition counts_listed (c : client) (i : Z) : bool :=
  mark_listed c i &&
  forallb (fun d => increment_listed (Event Fetched c i d) && increment_listed (Event Arrived c i d))
          (targets (program T c i)).

(** * The hints make nothing up, and the rates balance *)

Definition increment_real (k : place) (h : counter_hints) (j : Z) : bool :=
  let e := item (increments h) j in
  active T (who e) && below (instance e) (size T (who e)) &&
  sends_to T C (who e) (instance e) (dest e) && is_counter (counter_of e) k &&
  (0 <? weight e) && (increment_slot C e =? j) &&
  (earlier_counts h (j + 1) =? earlier_counts h j + weight e).

Definition in_sequence (h : counter_hints) (j : Z) : bool :=
  let e := item (increments h) j in
  let first := item (increments h) 0 in
  let before := item (increments h) (Z.max 0 (j - 1)) in
  (rank_of C before <=? rank_of C e) && (level h j <=? carried h (level h) (j + 1)) &&
  (negb (one_sender h) || (who e =? who first) && (instance before <=? instance e)) &&
  (negb (one_lane h) || (height (stage_of e) =? 2) && is_ordered (op_of T (who e) (instance e))).

Definition mark_real (k : place) (c : client) (all : slice Z) (x : Z) : bool :=
  let i := item all x in
  below i (size T c) && is_counter (marked (program T c i)) k && (0 <=? count_of (program T c i)) &&
  ((x =? 0) || (item all (x - 1) <? i)) &&
  (tally C c i =? (if x =? 0 then 0 else tally C c (item all (x - 1))) + count_of (program T c i)).

Definition waiter_real (k : place) (h : counter_hints) (c : client) : bool :=
  let all := marks (waiter_info h c) in
  active T c && (0 <? items all) && all_below (items all) (mark_real k c all) &&
  (tally C c (item all (items all - 1)) =? rate h).

Definition counter_real (k : place) : bool :=
  let h := counter_info C k in
  let n := items (increments h) in
  (0 <=? start T k) && (0 <? n) && (earlier_counts h 0 =? 0) && (earlier_counts h n =? rate h) &&
  all_below n (increment_real k h) && all_below n (in_sequence h) &&
  forallb (waiter_real k h) (waiters h).

(** * Gates and levels *)

Definition counter_gated (k : place) : bool :=
  let h := counter_info C k in
  all_below (items (increments h)) (fun j =>
    let e := item (increments h) j in
    forallb (fun c => let g := gate (waiter_info h c) j in
                      (g <? size T c) && follows T C (begun (who e) (instance e)) (passed c g))
            (waiters h) &&
    existsb (fun c => level h j <=? waited_through k h c (gate (waiter_info h c) j)) (waiters h)).

(** * Overflow and lost counts *)

(** At each position of a waiter, the most that the gates have let count. *)
Definition let_through (h : counter_hints) (c : client) : staircase :=
  let w := waiter_info h c in
  fold_below (items (increments h))
    (fun s j => add_stair (size T c) (gate w j) (weight (item (increments h) j)) s) level_ground.

(** The first of a waiter's marks that may find too many counts. *)
Definition overfull_mark (k : place) (c : client) : option Z :=
  let h := counter_info C k in
  let most := let_through h c in
  let all := marks (waiter_info h c) in
  first_below (items all) (fun x =>
    let i := item all x in
    let o := program T c i in
    let backlog := start T k + height_at (size T c) i most - (tally C c i - count_of o) in
    unless (backlog <=? if is_reset o then 0 else capacity T k) i).

End Counters.

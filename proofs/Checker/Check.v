(** The checker: every check in turn, on every operation, counter, flag, fact and cell. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Flags Facts Buffers Progress.

Inductive obligation :=
| KeepsPace | Listed | RunsInOrder | FollowsStore | NotMissed | PostBounded
| CountsFit | LandsInTime | SparesReads | PrecedesWrites | FifosClear
| InStrand | PollsEverywhere | GetsEnough.

Inductive refusal :=
| BadTable
| Misfit
| BadOperation (unmet : obligation) (c : client) (position : Z)
| UnbalancedCounter (k : place)
| UngatedCounter (k : place)
| UnorderedFlag (f : place)
| BadFact (index : Z).

(** Every check comes in two halves, which can run side by side. *)
Inductive half := First | Second.

Notation "a ;; b" := (match a with None => b | refused => refused end)
  (at level 61, right associativity).

Section Check.
Variables (T : table) (C : certificate).

Definition each_position (o : obligation) (ok : Z -> bool) (c : client) : option refusal :=
  first_below (size T c) (fun i => unless (ok i) (BadOperation o c i)).

Definition each_operation (o : obligation) (ok : client -> Z -> bool) : option refusal :=
  first_below (clients T) (fun c => each_position o (ok c) c).

Definition each {A} (all : slice A) (refuse : A -> option refusal) : option refusal :=
  first_below (items all) (fun j => refuse (item all j)).

Fixpoint counts_fit (k : place) (pollers : list client) : option refusal :=
  match pollers with
  | [] => None
  | c :: others =>
      match overfull_mark T C k c with
      | Some i => Some (BadOperation CountsFit c i)
      | None => counts_fit k others
      end
  end.

(** A race is laid at the door of its write, or of the first of two. *)
Definition keeps_order (layers : slice layer) : option refusal :=
  let blame o e := Some (BadOperation o (who e) (instance e mod size T (who e))) in
  match cell_race T C layers with
  | Some r =>
      if is_reading (first_use r) then blame SparesReads (second_event r)
      else blame (if is_reading (second_use r) then LandsInTime else PrecedesWrites) (first_event r)
  | None => None
  end.

Definition all_listed (c : client) (i : Z) : bool :=
  fan_out_real T C c i && counts_listed T C c i && stores_listed T C c i.

(** The facts, the counters and the flags. *)
Definition check_signals : option refusal :=
  unless (0 <? period T) BadTable ;;
  each (counters C) (fun k => unless (counter_real T C k) (UnbalancedCounter k)) ;;
  each_operation Listed all_listed ;;
  first_below (items (facts C)) (fun index => unless (fact_justified T C index) (BadFact index)) ;;
  each (counters C) (fun k =>
    unless (counter_gated T C k) (UngatedCounter k) ;; counts_fit k (waiters (counter_info C k))) ;;
  each (flags C) (fun f => unless (stores_in_order T C f) (UnorderedFlag f)) ;;
  each_operation FollowsStore (await_follows_store T C) ;;
  each_operation NotMissed (await_not_missed T C).

Definition check_buffers : option refusal :=
  each (cells C) (fun layers => unless (cell_real T C layers) Misfit) ;;
  each_operation Listed (accesses_listed T C) ;;
  each (cells C) keeps_order.

Definition check_fifos : option refusal :=
  unless (all_below (clients T) (fun c => 0 <=? depth T c)) BadTable ;;
  each_operation PostBounded (post_listed T C) ;;
  first_below (clients T) (fun c => each_position FifosClear (fifos_clear T C (outstanding T C c) c) c).

(** [None] for both halves accepts the table. *)
Definition check (h : half) : option refusal :=
  match h with
  | First => unless (given C =? 0) (BadFact 0) ;; check_signals ;; each_operation RunsInOrder (runs_in_order T C)
  | Second => check_buffers ;; check_fifos
  end.

End Check.

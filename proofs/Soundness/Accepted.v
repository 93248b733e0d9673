(** What the checker has seen if it accepts. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Flags Facts Buffers Progress Check.
From Tallyproof.Soundness Require Import Steps Arithmetic Events.

Definition everywhere (T : table) (ok : client -> Z -> bool) : Prop :=
  forall c i, active T c = true -> 0 <= i < size T c -> ok c i = true.

Record accepted (T : table) (C : certificate) : Prop := {
  period_positive : 0 < period T;
  counter_checked k : counter_listed C k = true ->
    counter_real T C k = true /\ counter_gated T C k = true /\
    forall c, In c (waiters (counter_info C k)) -> overfull_mark T C k c = None;
  flag_checked f : flag_listed C f = true -> stores_in_order T C f = true;
  cell_checked j : 0 <= j < items (cells C) ->
    cell_real T C (item (cells C) j) = true /\ cell_race T C (item (cells C) j) = None;
  fact_checked index : 0 <= index < items (facts C) -> fact_justified T C index = true;
  fan_outs_checked : fan_outs_real T C;
  counts_checked : everywhere T (counts_listed T C);
  stores_checked : everywhere T (stores_listed T C);
  accesses_checked : everywhere T (accesses_listed T C);
  awaited_checked : everywhere T (await_follows_store T C);
  spoilers_checked : everywhere T (await_not_missed T C) }.

(** What it takes besides to exclude a deadlock. *)
Class progressive (T : table) (C : certificate) : Prop := {
  none_given : given C = 0;
  depth_nonneg c : 0 <= c < clients T -> 0 <= depth T c;
  order_checked : everywhere T (runs_in_order T C);
  posts_checked : everywhere T (post_listed T C);
  fifos_checked : everywhere T (fun c => fifos_clear T C (outstanding T C c) c) }.

Existing Class accepted.
#[export] Existing Instance fan_outs_checked.

Lemma each_operation_none T o ok :
  first_below (clients T) (fun c => each_position T o (ok c) c) = None -> everywhere T ok.
Proof.
  intros H c i [Hc _]%active_spec Hi.
  exact (unless_none _ _ (first_below_none _ _ (first_below_none _ _ H _ Hc) _ Hi)).
Qed.

Lemma each_listed all refuse slot k : each all refuse = None -> listed all slot k = true -> refuse k = None.
Proof. intros H [Hslot <-]%listed_spec; exact (first_below_none _ _ H _ Hslot). Qed.

Lemma counts_fit_none T C k l c : counts_fit T C k l = None -> In c l -> overfull_mark T C k c = None.
Proof.
  induction l as [|c' l IH]; [easy|]; cbn [counts_fit].
  destruct (overfull_mark T C k c') eqn:E; [discriminate|]; intros H [<-|]; auto.
Qed.

Lemma then_none (a b : option refusal) :
  match a with Some why => Some why | None => b end = None -> a = None /\ b = None.
Proof. now destruct a. Qed.

Lemma safety_accepted T C : check_signals T C = None -> check_buffers T C = None -> accepted T C.
Proof.
  intros [Hperiod%unless_none%Z.ltb_lt [Hcounters [Hlisted%each_operation_none H]%then_none]%then_none]%then_none
    [Hcells [Haccesses Hraces]%then_none]%then_none.
  apply then_none in H as [Hfacts [Hgates [Hflags [Hawaited Hspoilers]%then_none]%then_none]%then_none].
  split; try (eapply each_operation_none; eassumption);
    try (intros c i Hc Hi; now destruct (andb_prop _ _ (Hlisted c i Hc Hi)) as [[? ?]%andb_prop ?]).
  - assumption.
  - intros k Hk; destruct (then_none _ _ (each_listed _ _ _ _ Hgates Hk)) as [?%unless_none ?].
    split; [exact (unless_none _ _ (each_listed _ _ _ _ Hcounters Hk)) | eauto using counts_fit_none].
  - intros f Hf; exact (unless_none _ _ (each_listed _ _ _ _ Hflags Hf)).
  - intros j Hj; split; [exact (unless_none _ _ (first_below_none _ _ Hcells _ Hj))|].
    apply (first_below_none _ _ Hraces) in Hj; unfold keeps_order in Hj.
    destruct cell_race; [now destruct is_reading | reflexivity].
  - intros index Hindex; exact (unless_none _ _ (first_below_none _ _ Hfacts _ Hindex)).
Qed.

Lemma check_accepted T C : (forall h, check T C h = None) -> accepted T C /\ progressive T C.
Proof.
  intros H; destruct (then_none _ _ (H First)) as [Hgiven%unless_none%Z.eqb_eq [Hsignals Horder]%then_none].
  destruct (then_none _ _ (H Second)) as [Hbuffers [Hdepth%unless_none [Hposts Hfifos]%then_none]%then_none].
  split; [now apply safety_accepted | split]; try (eapply each_operation_none; eassumption); [assumption|].
  intros c Hc; apply Z.leb_le, (all_below_spec _ _ Hdepth _ Hc).
Qed.

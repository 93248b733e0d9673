(** The induction along an execution. Four things hold together in every faithful state: the
    certificate's facts, the two invariants of counters, and that of flags. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Flags Facts.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Tallies Counting Stores.

Section Invariant.
Context {T : table} {C : certificate} (A : accepted T C).

Record in_order (s : state) : Prop := {
  facts_true : orderly T C s;
  counters_balanced : balanced T C s;
  cuts_complete : tight_complete T C s;
  flags_in_order : flags_current T C s }.

(** * What a ready operation has seen *)

Section Ready.
Variables (s : state) (c : client) (n r : Z) (e : event).
Hypotheses (I : in_order s) (Hc : active T c = true) (Hn : 0 <= n) (Hr : 0 <= r).
Hypothesis Hpc : pc s c = n + r * size T c.

Lemma by_draining_sound : by_draining T C c n e = true -> ready T s c Drains = true -> holds T s (shift T r e).
Proof.
  pose proof (facts_true s I) as O; intros [Hdest%Z.eqb_eq H]%andb_prop Hempty%Z.eqb_eq.
  destruct (follows_sound _ _ _ _ _ O H r) as [Hdone Harrived]; [apply holds_begun_in; now rewrite Hpc|].
  apply (holds_lower T s (Event Popped (who e) (instance (shift T r e)) c)); try apply O; auto.
  { cbn; destruct stage_of; discriminate. }
  destruct (reachable_stages T s (who e) (instance (shift T r e)) c (proj1 O)) as (_ & _ & _ & Hcount).
  unfold queued in Hempty; destruct (fifo s c); [|discriminate].
  clear H; split; cbn in *; lia.
Qed.

Lemma by_awaiting_sound f how wanted : by_awaiting T C c n e f = true ->
  does (op_of T c n) = Local (Awaits f how wanted) -> ready T s c (Awaits f how wanted) = true ->
  holds T s (shift T r e).
Proof.
  destruct I as [O _ _ F]; unfold by_awaiting; cbn [ready]; unfold in_round; rewrite Hpc.
  destruct (in_rounds T c n Hc) as (i & q & E & Hi & Hq%(fun H => H Hn) & ->).
  replace (n + r * size T c) with (i + (q + r) * size T c) in * by lia; rewrite E, mod_round, !div_round by assumption.
  destruct awaited as [x|] eqn:Hx; [|discriminate].
  intros H (Hf & _ & Hwaits)%(await_checked A c i _ _ _ Hc Hi) Hready; destruct (F f Hf) as [top Hlast].
  apply (follows_sound _ _ _ _ _ O H); clear H; rewrite numbered_shift by now apply (stores_exist A).
  rewrite <- Z.add_assoc, <- Z.mul_add_distr_r.
  apply (waits_for_sound A f Hf s c i _ how wanted top (await_info C c i)); auto using Z.add_nonneg_nonneg.
Qed.

Lemma by_quieting_sound : by_quieting T C c n e = true -> ready T s c Quiets = true -> holds T s (shift T r e).
Proof.
  pose proof (proj1 (facts_true s I)) as R; rewrite quiet_ready.
  intros [[[Hwho%Z.eqb_eq ?%Z.ltb_lt]%andb_prop ?%Z.leb_le]%andb_prop Hto%(sends_to_sound T C)]%andb_prop Hquiet.
  destruct (Z.lt_ge_cases (instance (shift T r e)) 0) as [|Hreal]; [now apply holds_negative|].
  apply (holds_lower T s (Event Arrived c (instance (shift T r e)) (dest e))); auto.
  specialize (Hquiet (instance (shift T r e)) (dest e)); cbn in *; rewrite Hwho, op_of_shift in *.
  destruct (reachable_stages T s c (instance e + r * size T c) (dest e) R) as (_ & ? & _); split; cbn; lia.
Qed.

Lemma by_condition_sound blocked : by_condition T C c n e blocked = true ->
  (forall needs, does (op_of T c n) = Local needs -> ready T s c needs = true) -> holds T s (shift T r e).
Proof.
  unfold by_condition, needs_of; destruct does as [| |needs] eqn:Hop; try discriminate.
  intros H Hready%(fun H => H needs eq_refl); destruct needs as [|k count| | |f how wanted|]; try discriminate.
  - destruct (poller_listed A c n k Hc (proj1 (wait_marks _ _ _ Hop))) as [Hk Hwaiter].
    apply Z.leb_le in Hready; now apply (by_counting_sound A k Hk s c n r e Hwaiter Hr blocked count); try apply I.
  - now apply by_draining_sound.
  - now apply (by_awaiting_sound f how wanted).
  - now apply by_quieting_sound.
Qed.

End Ready.

(** * The induction *)

Lemma fact_facts index : 0 <= index < items (facts C) ->
  let f := item (facts C) index in
  active T (premise_client f) = true /\ 0 <= premise_instance f /\
  forall s r, reachable T s -> r < 0 -> holds T s (shift T r (conclusion f)).
Proof.
  intros [[[[Hc Hn%Z.leb_le]%andb_prop He%active_size]%andb_prop Hi%Z.ltb_lt]%andb_prop _]
    %(fact_checked _ _ A)%andb_prop.
  split; [|split]; auto; intros s r R Hr; apply holds_negative; [assumption|]; cbn; nia.
Qed.

Lemma facts_step s a s' : in_order s -> step T s a = Some s' ->
  facts_hold T C s' (given C) -> balanced T C s' -> tight_complete T C s' -> facts_hold T C s' (items (facts C)).
Proof.
  intros I H Hgiven B' Htight index; destruct (facts_true s I) as [R F]; pose proof (leads_on T _ _ _ _ R H) as R'.
  pose proof (fun e => holds_stable T s s' e R (leads_step _ _ _ _ H)) as Hstable.
  intros [Hlow Hhigh]; revert Hhigh; pattern index; apply Zlt_0_ind; [clear index Hlow|assumption].
  intros index IH Hlow Hhigh r Hpremise; pose proof (conj Hlow Hhigh) as Hindex.
  destruct (fact_facts index Hindex) as (Hc & Hn & Hearly).
  destruct (Z.lt_ge_cases r 0) as [|Hr]; [now apply Hearly | clear Hearly].
  destruct (holds_dec T s (shift T r (premise (item (facts C) index)))) as [Hold|Hnew].
  { now apply Hstable, F. }
  pose proof (fact_checked _ _ A index Hindex) as [_ [Hfirst%Z.ltb_lt|Hrule]%orb_prop]%andb_prop.
  { now apply Hgiven. }
  unfold premise in Hpremise, Hnew, Hrule; destruct (item (facts C) index) as [c n e].
  cbn [premise_client premise_instance conclusion] in *.
  pose proof Hpremise as Hdone; rewrite holds_passed_in in Hdone, Hnew.
  pose proof (fun k => poller_listed A c n k Hc) as Hpoller.
  destruct (rule_of C index) as [x cut|x|blocked|earlier].
  - destruct marked as [k|]; [|discriminate]; destruct (Hpoller k eq_refl) as [Hk Hwaiter].
    now apply (by_tightness_sound A k Hk s' c n r e Hwaiter Hr x cut).
  - destruct marked as [k|]; [|discriminate]; destruct (Hpoller k eq_refl) as [Hk Hwaiter].
    now apply (by_turns_sound A k Hk s' c n r e Hwaiter Hr x).
  - destruct (completes T s a s' c R H) as [Hnext Hneeds]; [clear Hrule; lia|].
    assert (Hpc : pc s c = n + r * size T c) by (clear Hrule Hneeds; lia).
    apply Hstable, (by_condition_sound s c n r e I Hc Hn Hr Hpc blocked Hrule).
    rewrite Hpc, op_of_shift in Hneeds; apply Hneeds.
  - refine (walk_sound T C s' index _ _ R' _ _ Hrule r Hpremise).
    intros earlier_index Hearlier; apply IH; [assumption | clear Hrule; lia].
Qed.

Theorem invariant s : faithful T C s -> in_order s.
Proof.
  induction 1 as [|s a s' R%faithful_reachable I H Hgiven].
  - pose proof (leads_here T (initial T)) as R.
    split; [split; [assumption|] | exact (balanced_initial A) | exact (tight_initial A) |].
    + intros index (Hc%active_size & Hn & Hearly)%fact_facts r Hpremise%holds_passed_in.
      apply Hearly; [assumption|]; cbn in Hpremise; nia.
    + intros f Hf; eauto using last_store_initial.
  - pose proof I as [O B Htight F].
    pose proof (balanced_step A _ _ _ O B H); pose proof (tight_step A _ _ _ O B Htight H).
    assert (orderly T C s') by (split; [exact (leads_on T _ _ _ _ R H) | eauto using facts_step]).
    split; trivial; intros f Hf; destruct (F f Hf); eauto using last_store_step.
Qed.

Lemma faithful_follows s a b r : faithful T C s -> follows T C a b = true ->
  holds T s (shift T r a) -> holds T s (shift T r b).
Proof. intros [O _]%invariant H; now apply (follows_sound T C). Qed.

(** * No count is lost, and none overflows *)

Theorem no_lost_count s : faithful T C s -> ~ violation T s LostCount.
Proof.
  intros [O B _ _]%invariant (c & k & Hc & Hop & Hleft).
  now rewrite (reset_finds_nothing A s c k O B Hc Hop) in Hleft.
Qed.

Theorem no_overflow s : faithful T C s -> ~ violation T s CounterOverflow.
Proof. intros [O B _ _]%invariant (c & k & ?%(within_capacity A s c k O B) & Hover); lia. Qed.

End Invariant.

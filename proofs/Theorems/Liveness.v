(** A counted table cannot deadlock if it polls, and if one round's waits can be put in order. *)

From Tallyproof.Theorems Require Import Protocols Sums Executions Polling Rounds Counters.

Record ranked (T : table) (rank : client -> Z -> Z) : Prop := {
  rank_program c i : 0 < i -> 0 <= rank c (i - 1) < rank c i;
  rank_waits c w a j : awaits T c w a j -> 0 <= rank a j < rank c w }.

Section Liveness.
Variables (T : table) (rank : client -> Z -> Z).
Hypothesis Hcounted : counted T.
Hypothesis Hpolls : polls_everywhere T.
Hypothesis Hranked : ranked T rank.

Definition gets_past (c : client) (n : Z) : Prop :=
  forall s, reachable T s -> exists s', leads_to T s s' /\ n < pc s' c.

Lemma fed_not_starved s c r w o : reachable T s -> has T c w o -> pc s c = instance T c r w ->
  (forall k count drain, o = Wait k count drain ->
   exists senders j packets, fed_by T k senders j packets /\ count = sum packets senders /\
                             forall a, In a senders -> instance T a r j < pc s a) ->
  ~ starved T s c.
Proof.
  intros Hs Hwait Hpc Hsenders ([Hquiet _] & needs & Hop & Hshort & Hneeds).
  rewrite Hpc, (instance_op T c r w o Hwait) in Hop.
  destruct (counted_basic T Hcounted _ _ _ Hwait) as [| | |k count drain| | | |]; try easy;
    injection Hop as <-; try easy. apply Z.leb_gt in Hshort.
  destruct (Hsenders k count drain eq_refl) as (senders & j & packets & Hfed & -> & Hdone).
  pose proof (rounds_natural T s c w _ Hs Hwait) as Hr.
  rewrite (proj1 (always_tight T Hcounted s Hs _ _ _ _ _ _ _ Hwait Hfed)) in Hshort.
  rewrite (proj1 (rounds_at T s c r w (has_size T _ _ _ Hwait) Hpc)) in *.
  revert Hshort. apply Z.le_ngt, sum_le. intros a Ha.
  destruct (senders_feed _ _ _ _ _ Hfed a Ha) as (o & Hhas & Hfeeds).
  rewrite Hquiet by (rewrite (instance_op T a r j o Hhas); eapply landing_feeds; eauto).
  apply Z.eq_le_incl. symmetry. apply (feeder_sent T Hcounted s a j o k); auto.
  apply rounds_spec; eauto using has_size.
Qed.

Lemma senders_complete c r w o s : reachable T s -> has T c w o ->
  (forall a j, awaits T c w a j -> gets_past a (instance T a r j)) ->
  exists s1, leads_to T s s1 /\ forall s2, leads_to T s1 s2 -> pc s2 c = instance T c r w ->
    ~ starved T s2 c.
Proof.
  intros Hs Hwait Hsenders.
  assert (Hlater : forall s1 s2, leads_to T s s1 -> leads_to T s1 s2 -> reachable T s2)
    by (unfold reachable in *; eauto using leads_trans).
  destruct (counted_basic T Hcounted _ _ _ Hwait) as [| | |k count drain| | | |];
    try (exists s; split; [easy|]; intros s2 Hs2 Hpc;
         apply (fed_not_starved s2 c r w _ (leads_trans T _ _ _ Hs Hs2) Hwait Hpc); discriminate).
  destruct (counted_exactly T Hcounted _ _ _ _ _ Hwait)
    as (_ & senders & j & packets & Hfed & Hcount).
  assert (Hstays :
    forall a s1 s2, leads_to T s1 s2 -> instance T a r j < pc s1 a -> instance T a r j < pc s2 a).
  { intros a s1 s2 Hleads. pose proof (pc_grows _ _ (leads_grows T _ _ Hleads) a). lia. }
  destruct (reach_all (leads_to T) _ senders s Hstays) as (s1 & Hs1 & Hall).
  { intros a s1 Ha Hs1. destruct (senders_feed _ _ _ _ _ Hfed a Ha) as (o & Hhas & Hfeeds).
    apply Hsenders; eauto using awaits_intro, leads_here. }
  exists s1. split; [easy|]. intros s2 Hs2 Hpc. eapply fed_not_starved; eauto.
  intros ? ? ? [= <- <- <-]. eauto 8.
Qed.

Lemma one_completes c r i o : has T c i o -> gets_past c (instance T c r i - 1) ->
  (forall a j, awaits T c i a j -> gets_past a (instance T a r j)) ->
    gets_past c (instance T c r i).
Proof.
  intros Hhas Hprevious Hsenders s Hs.
  destruct (senders_complete c r i o s Hs Hhas Hsenders) as (s1 & Hs1 & Hfed).
  destruct (Hprevious s1) as (s2 & Hs2 & Hthere); [exact (leads_trans T _ _ _ Hs Hs1)|].
  destruct (progress_or_starved T (counted_formed T Hcounted) Hpolls s2 c) as (s3 & Hs3 & Hend);
    [unfold reachable in *; eauto using leads_trans | apply Hhas |].
  exists s3. split; [eauto using leads_trans|]. destruct Hend as [|[Hpc Hstarved]]; [lia|].
  apply Z.nle_gt. intros Hstuck. apply (Hfed s3); [eauto using leads_trans | lia | easy].
Qed.

Lemma round_completes r : (forall c, active T c = true -> gets_past c (instance T c r 0 - 1)) ->
  forall c i o, has T c i o -> gets_past c (instance T c r i).
Proof.
  intros Hstart c i. remember (rank c i) as height eqn:Hheight. revert c i Hheight.
  induction height as [height IH] using (well_founded_ind (Z.lt_wf 0)). intros c i -> o Hhas.
  apply one_completes with o; [easy| |].
  - destruct Hhas as (Hactive & Hi & _). destruct (Z.eq_dec i 0) as [->|]; [auto|].
    replace (instance T c r i - 1) with (instance T c r (i - 1)) by (unfold instance; lia).
    apply (IH (rank c (i - 1))) with (program T c (i - 1)); [apply Hranked; lia | easy|].
    repeat split; easy || lia.
  - intros a j Hawaits. pose proof (rank_waits T rank Hranked _ _ _ _ Hawaits). destruct Hawaits.
    eauto.
Qed.

Lemma rounds_complete :
  forall r, 0 <= r -> forall c, active T c = true -> gets_past c (instance T c r 0 - 1).
Proof.
  refine (natlike_ind _ _ _).
  - intros c _ s Hs. exists s. pose proof (pc_nonneg T s c Hs). split; [easy | cbn; lia].
  - intros r _ IH c Hactive. assert (0 < size T c) by now apply active_spec.
    replace (instance T c (Z.succ r) 0 - 1) with (instance T c r (size T c - 1))
      by (unfold instance; lia).
    apply round_completes with (program T c (size T c - 1)); [easy|]. repeat split; easy || lia.
Qed.

Lemma all_complete c n : active T c = true -> 0 <= n -> gets_past c n.
Proof.
  intros Hactive Hn. destruct (instance_exists T c n Hactive Hn) as (r & i & -> & Hr & Hhas).
  exact (round_completes r (rounds_complete r Hr) c i _ Hhas).
Qed.

Lemma no_deadlock s : reachable T s -> ~ violation T s Deadlock.
Proof.
  intros Hs (c & Hactive & Hstuck).
  destruct (all_complete c _ Hactive (pc_nonneg T s c Hs) s Hs) as (s' & Hs'%Hstuck & Hpast). lia.
Qed.

Lemma reaches_every_operation c n :
  active T c = true -> 0 <= n -> exists s, reachable T s /\ pc s c = n.
Proof.
  intros Hactive Hn.
  destruct (all_complete c n Hactive Hn (initial T)) as (s & Hs & Hpast); [constructor|].
  apply was_at with s; easy || lia.
Qed.

End Liveness.

(** A table without posts has nothing to poll for. *)
Lemma no_posts_polls T : (forall c i o, has T c i o -> is_post o = false) -> polls_everywhere T.
Proof. intros Hnone d (c & n & Hactive%(op_has T c n)%Hnone & Hpost & _). congruence. Qed.

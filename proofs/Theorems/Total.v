(** The all-reduce gives every node the total. *)

From Tallyproof.Theorems Require Import Tactics Torus Values AllReduce.

Section Total.
Variables (shape : list Z) (banks limit : Z) (input : Z -> client -> Z).
Hypothesis Hshape : Forall (fun n => 1 <= n <= limit) shape.
Hypothesis Hdimensions : shape <> [].
Hypothesis Hbanks : 2 <= banks.
Notation T := (all_reduce shape banks limit).
Notation D := (dimensions shape).
Notation staged := (staged shape banks).
Notation peers := (peers shape).

Let Hcounted := all_reduce_counted shape banks limit Hshape Hdimensions Hbanks.
Let Hbuffered := all_reduce_buffered shape banks limit Hshape Hdimensions Hbanks.
Let HD := dimensions_positive shape Hdimensions.

(** What [c] has before its [g]th stage, counting for ever, and what it has after. *)
Definition before (g : Z) (c : client) : Z := partial shape (input (g / D)) (g mod D) c.
Definition after (g : Z) (c : client) : Z := partial shape (input (g / D)) (g mod D + 1) c.

(** Stage [q] of round [r]. *)
Definition stage (r q : Z) : Z := r * (banks * D) + q.

Lemma stage_instance c r q j : instance T c r (3 * q + j) = 3 * stage r q + j.
Proof. unfold instance, stage. cbn [size all_reduce]. lia. Qed.

Lemma stage_dimension r q : stage r q mod D = q mod D.
Proof. unfold stage. now rewrite Z.add_comm, Z.mul_assoc, Z.mod_add by lia. Qed.

Lemma step_of_stage c n : step_of T c n = n / 3 / D.
Proof.
  unfold step_of. cbn [size period step_at all_reduce]. rewrite !Z.div_div by lia.
  rewrite (Z.div_mod n (3 * (banks * D))) at 3 by nia.
  rewrite <- Z.div_add_l by lia. f_equal. lia.
Qed.

Record right (s : state) (v : values) : Prop := {
  result_right c : 3 <= pc s c -> result v c = after (pc s c / 3 - 1) c;
  payload_right c n : 0 < sent s c n -> payload v c n = before (n / 3) c;
  slot_right c q a : staged c q -> In a (peers q c) ->
    let n := instance T a (rounds T s c (3 * q + 2)) (3 * q) in
    0 < arrived s a n c -> slot v c q a = before (n / 3) a;
  slot_unused c q a : ~ In a (peers q c) -> slot v c q a = 0 }.

Lemma current c n : active T c = true -> 0 <= n ->
  exists r i, n = instance T c r i /\ 0 <= r /\ role shape banks c i (op_of T c n).
Proof.
  intros Hactive Hn. destruct (instance_exists T c n Hactive Hn) as (r & i & ? & ? & Hhas).
  exists r, i. repeat split; try easy. eapply has_role; eassumption.
Qed.

Lemma plays c i o : role shape banks c i o -> has T c i o.
Proof. now apply role_has. Qed.

Lemma outgoing_right s v c g :
  right s v -> pc s c = 3 * g -> 0 <= g -> outgoing T input s v c = before g c.
Proof.
  intros Hright Hpc Hg. unfold outgoing, before. rewrite !step_of_stage.
  replace (pc s c / 3) with g by (Z.div_mod_to_equations; lia).
  replace ((pc s c - 1) / 3) with (g - 1) by (Z.div_mod_to_equations; lia).
  pose proof (Z.div_mod g D). pose proof (Z.mod_pos_bound g D HD).
  destruct (Z.eq_dec (g mod D) 0) as [Hfirst|Hlater].
  - rewrite <- (Z.div_unique (g - 1) D (g / D - 1) (D - 1)), Hfirst, partial_first by lia.
    now split_ifs.
  - assert (g <> 0) by now intros ->. rewrite (result_right s v Hright) by lia. unfold after.
    rewrite Hpc, Z.mul_comm, Z.div_mul by lia.
    rewrite <- (Z.div_unique (g - 1) D (g / D) (g mod D - 1)), Z.eqb_refl by lia.
    rewrite <- (Z.mod_unique (g - 1) D (g / D) (g mod D - 1)) by lia. f_equal. lia.
Qed.

Lemma read_right s v c r q : reachable T s -> right s v -> staged c q -> 0 <= r ->
  pc s c = instance T c r (3 * q + 2) ->
    sum (slot v c q) (range (volume shape)) = after (stage r q) c.
Proof.
  intros Hs Hright Hc Hr Hpc. pose proof (shape_positive shape limit Hshape) as Hpositive.
  assert (Hpeer := fun a => peer_staged shape banks limit Hshape Hdimensions q a c Hc).
  rewrite (sum_support _ _ (peers q c)); [| apply range_distinct | now apply ring_distinct | |].
  2: { intros a [[? _] _]%Hpeer. now apply in_range. }
  2: { intros a Ha _. now apply (slot_unused s). }
  unfold after. rewrite <- partial_next, stage_dimension by (easy || now apply Z.mod_pos_bound).
  apply sum_ext. intros a Ha. destruct (Hpeer a Ha) as [Hstaged Hback].
  pose proof (plays _ _ _ (wait _ _ c q Hc)) as Hwait. pose proof (has_size T _ _ _ Hwait) as Hsize.
  destruct (rounds_at T s c r _ Hsize Hpc) as [Hround Hbegun].
  pose proof (program_order T s c (3 * q + 1) (3 * q + 2 - 1) Hsize).
  destruct (tight_complete T Hcounted s _ _ _ _ _ _ _ _ 1 r Hs (always_tight T Hcounted s Hs) Hwait
              (plays _ _ _ (put _ _ a q Hstaged))) as (_ & Harrived & _); [apply feeds_send; cbn; auto | lia |].
  rewrite (slot_right s v Hright c q a Hc Ha); rewrite Hround; [|cbn [fst] in Harrived; lia].
  rewrite <- (Z.add_0_r (3 * q)), stage_instance, (proj1 (third _ 0 ltac:(lia))).
  unfold before. now rewrite stage_dimension.
Qed.

(** A packet that has been sent is not from beyond the round that its destination reads next. *)
Lemma not_early s a c q r : reachable T s -> staged c q -> In a (peers q c) ->
  0 < sent s a (instance T a r (3 * q)) -> r <= rounds T s c (3 * q + 2).
Proof.
  intros Hs Hc Ha Hsent.
  destruct (peer_staged shape banks limit Hshape Hdimensions q a c Hc Ha) as [Hstaged Hback].
  pose proof (plays _ _ _ (put _ _ a q Hstaged)) as Hput.
  apply (sent_begun T s a r _ _ Hs Hput) in Hsent.
  enough (begun T s a (3 * q) <= rounds T s c (3 * q + 2) + 1) by lia.
  apply (gate_holds T s _ _ _ _ _ _ (always_in_step T Hcounted s Hs) Hput
    (plays _ _ _ (read _ _ c q Hc))).
  apply peer_gated; easy || lia.
Qed.

(** A slot is right for the next read, if it was right for the last one and has not changed. *)
Lemma slot_stays s s' v c q a :
  reachable T s -> leads_to T s s' -> right s v -> staged c q -> In a (peers q c) ->
  let n := instance T a (rounds T s' c (3 * q + 2)) (3 * q) in
  0 < arrived s a n c -> slot v c q a = before (n / 3) a.
Proof.
  intros Hs Hleads Hright Hc Ha n Harrived. pose proof (arrived_sent T s a n c Hs).
  pose proof (not_early s a c q (rounds T s' c (3 * q + 2)) Hs Hc Ha) as Hearly. fold n in Hearly.
  pose proof (rounds_grow T s s' c (3 * q + 2)
    (has_size T _ _ _ (plays _ _ _ (read _ _ c q Hc))) Hleads).
  subst n. replace (rounds T s' c (3 * q + 2)) with (rounds T s c (3 * q + 2)) in * by lia.
  now apply Hright.
Qed.

Lemma execute_right s v c s' : reachable T s -> right s v -> step T s (Execute c) = Some s' ->
  right s' (carry T input s (Execute c) v).
Proof.
  intros Hs Hright Hstep. pose proof (slot_stays s s' v) as Hslots.
  pose proof (leads_step T _ _ _ Hstep).
  cbn [step carry] in *. destruct does eqn:Hdoes; try easy.
  apply when_some in Hstep as [[Hactive _]%andb_prop <-].
  destruct (current c (pc s c) Hactive (pc_nonneg T s c Hs)) as (r & i & Hpc & Hr & Hrole).
  destruct Hrole as [|q Hc|q Hc]; [easy | |]; cbn [Wait Read local reads holder buffer];
    (split; [|apply Hright | intros; now apply Hslots | apply Hright]);
    intros c'; cbn [result pc]; updates; try apply Hright; intros Hfar.
  - rewrite stage_instance in Hpc. rewrite (result_right s v Hright) by lia.
    do 2 f_equal. Z.div_mod_to_equations. lia.
  - cbn [clients all_reduce]. rewrite (read_right s v c r q) by easy. rewrite stage_instance in Hpc.
    f_equal. Z.div_mod_to_equations. lia.
Qed.

Lemma inject_right s v c s' : reachable T s -> right s v -> step T s (Inject c) = Some s' ->
  right s' (carry T input s (Inject c) v).
Proof.
  intros Hs Hright Hstep. pose proof (slot_stays s s' v) as Hslots.
  pose proof (leads_step T _ _ _ Hstep).
  cbn [step carry] in *. apply when_some in Hstep as [Hguard <-].
  destruct (reachable_quota T s c (pc s c) Hs) as (Hnatural & Hsent & _).
  destruct (current c (pc s c)) as (r & i & Hpc & Hr & Hrole); [lia | easy |].
  assert (Hat : exists g, pc s c = 3 * g).
  { unfold quota in Hguard. destruct Hrole as [q _| |]; [|cbn in Hguard; lia ..].
    rewrite <- (Z.add_0_r (3 * q)), stage_instance in Hpc. exists (stage r q). lia. }
  destruct Hat as [g Hg]. clear Hguard Hpc Hrole.
  split; [| | intros; now apply Hslots | apply Hright]; cbn [result payload pc sent].
  - intros c'. updates; try apply Hright. intros Hfar. rewrite (result_right s v Hright) by lia.
    do 2 f_equal. Z.div_mod_to_equations. lia.
  - intros c' n. updates; try apply Hright. intros _.
    now rewrite (outgoing_right s v c g), Hg, Z.mul_comm, Z.div_mul by (easy || lia).
Qed.

Lemma arrive_right s v a n c s' : reachable T s -> right s v -> step T s (Arrive a n c) = Some s' ->
  right s' (carry T input s (Arrive a n c) v).
Proof.
  intros Hs Hright Hstep. cbn [step carry] in *. apply when_some in Hstep as [Hguard <-].
  destruct (reachable_stages T s a n c Hs) as (? & ? & _).
  assert (Hflying : 0 <= arrived s a n c < sent s a n) by lia.
  assert (Hto : In c (targets (op_of T a n))) by (apply goes_to_in; lia). clear Hguard.
  destruct (sent_real T s a n Hs) as (Hactive & Hn & _); [lia|].
  destruct (current a n Hactive Hn) as (r & i & -> & Hr & Hrole).
  destruct Hrole as [q Ha| |]; try easy. cbn [Send writes buffer].
  destruct (peer_staged shape banks limit Hshape Hdimensions q c a Ha Hto) as [Hc Hback].
  assert (Hround : r = rounds T s c (3 * q + 2)).
  { pose proof (not_early s a c q r Hs Hc Hback).
    pose proof (plays _ _ _ (wait _ _ c q Hc)) as Hwait.
    pose proof (program_order T s c (3 * q + 1) (3 * q + 2) (has_size T _ _ _ Hwait)).
    pose proof (tight_complete T Hcounted s _ _ _ _ _ _ _ _ 1 r Hs
      (always_tight T Hcounted s Hs) Hwait
                  (plays _ _ _ (put _ _ a q Ha)) (conj eq_refl (conj Hto eq_refl))) as Hdone.
    cbn [fst] in Hdone. lia. }
  split; [apply Hright | apply Hright | |]; intros c' q' a'; cbn [slot arrived].
  - intros Hc' Ha'. change (rounds T _ c') with (rounds T s c'). cbv zeta.
    destruct (Z.eq_dec c' c) as [->|];
      [destruct (Z.eq_dec a' a) as [->|]; [destruct (Z.eq_dec q' q) as [->|]|]|].
    + intros _. unfold set2, set. rewrite !Z.eqb_refl, <- Hround. apply Hright. lia.
    + assert (instance T a (rounds T s c (3 * q' + 2)) (3 * q') <> instance T a r (3 * q)).
      { intros Hsame. pose proof (instance_op T a r _ _ (plays _ _ _ (put _ _ a q Ha))) as Hop.
        destruct (peer_staged shape banks limit Hshape Hdimensions q' a c Hc' Ha') as [Hother _].
        rewrite <- Hsame, (instance_op T a _ _ _ (plays _ _ _ (put _ _ a q' Hother))) in Hop.
        injection Hop. congruence. }
      updates; now apply Hright.
    + updates; now apply Hright.
    + intros Harrived. updates. apply (slot_right s v Hright); try easy. revert Harrived.
      now updates.
  - updates; apply Hright.
Qed.

Lemma always_right s v : computes T input s v -> right s v.
Proof.
  induction 1 as [|s v a s' Hs IH Hstep]; [split; cbn; easy|]. apply computes_reachable in Hs.
  destruct a as [c|c m|c|c n d|c n d|d]; eauto using execute_right, inject_right, arrive_right;
    exfalso.
  - cbn [step] in Hstep. destruct does eqn:Hop; try easy.
    unfold op_of in Hop. cbn [program all_reduce] in Hop. revert Hop. unfold reduce. now split_ifs.
  - now rewrite no_fetch in Hstep.
  - cbn [step] in Hstep. destruct (fifo s d) as [|[]]; [easy|].
    apply when_some in Hstep as [Hguard _].
    unfold op_of in Hguard. cbn [program all_reduce] in Hguard. revert Hguard. unfold reduce.
    split_ifs; cbn; lia.
Qed.

Theorem all_reduce_total s v c t : computes T input s v -> 0 <= c < volume shape -> 0 <= t ->
  pc s c = 3 * D * (t + 1) -> result v c = sum (input t) (range (volume shape)).
Proof.
  intros Hright%always_right Hc Ht Hpc. rewrite (result_right s v Hright) by nia. unfold after.
  replace (pc s c / 3) with (D * (t + 1)) by (apply Z.div_unique with 0; lia).
  rewrite <- (Z.div_unique _ D t (D - 1)), <- (Z.mod_unique _ D t (D - 1)), Z.sub_add by lia.
  now apply partial_last.
Qed.

Theorem all_reduce_finishes c t : 0 <= c < volume shape -> 0 <= t ->
  exists s v, computes T input s v /\ pc s c = 3 * D * (t + 1).
Proof.
  intros Hc Ht.
  destruct (reaches_every_operation T _ Hcounted (all_reduce_polls shape banks limit)
              (all_reduce_ranked shape banks limit) c (3 * D * (t + 1))) as (s & Hs & Hpc);
                [| nia |].
  - apply active_spec. cbn [clients size all_reduce]. nia.
  - destruct (reachable_computes T input s Hs). eauto.
Qed.

End Total.

(** An event that the validator allows can happen, as often as it says, and [perform] keeps up. *)

From Tallyproof Require Import Machine Traces.
From Tallyproof.Soundness Require Import Steps Arithmetic.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control.
From Tallyproof.Validation Require Import Basics Ledgers Mirrors.

Ltac parts := cbn [progresses flying unfetched queues jam pending stored next decided injected] in *; fields.

Lemma when_true {A} guard (x : A) (P : A -> Prop) : guard = true -> P x -> exists y, when guard x = Some y /\ P y.
Proof. intros ->; cbn; eauto. Qed.

Section Enabled.
Variables (T : table) (K K' : control) (L L' : dict ledger) (s : state).
Hypotheses (R : reachable T s) (HK : mirrors T K s) (HL : orderly T L s).

Definition on_course (e : event) (s : state) : Prop :=
  subject s (action_of e) = Some (instance_of e) /\ ~ commits T s (action_of e) LostCount.

Definition is_followed (e : event) : Prop :=
  let o := op_of T (fst (instance_of e)) (snd (instance_of e)) in
  0 < times e -> allow T K L o e = Fine L' -> perform T K o e = Fine K' ->
  orderly T L' s /\ exists s', repeats T (action_of e) (on_course e) (times e) s s' /\ mirrors T K' s'.

(** Leaves the tests that [allow] made, and [perform] as [Hperform]. *)
Ltac begin :=
  unfold is_followed; cbn [instance_of fst snd times action_of allow]; intros Hcount Hallow Hperform;
  went_well Hallow.

Ltac take_turn :=
  match goal with H : turn _ _ _ _ = Fine _ |- _ => apply (turn_spec _ _ _ _ _ _ HK) in H as (Hc & -> & ->) end.

(** Leaves the parts of the state that have changed. *)
Ltac performed Hperform :=
  destruct HK as [HP HN HU HQ HJ HB HF], K as [P N U Q J B F]; cbn [perform] in Hperform; went_well Hperform;
  injection Hperform as <-; split; parts; try assumption.

Lemma completes_followed c n : is_followed (Completes c n).
Proof.
  begin; take_turn; destruct does as [| |needs] eqn:Hdoes; try discriminate.
  destruct (met_spec _ _ _ _ _ _ _ HK HL Hc Hdoes Hallow) as (? & Hready & Hreset); split; [assumption|].
  eexists; split; [apply repeats_once; [split; [reflexivity|] | cbn [step]; now rewrite Hdoes, Hc, Hready]|].
  { intros (c' & k & [= <-] & _ & E & ?); specialize (Hreset k ltac:(congruence)); lia. }
  clear Hallow; performed Hperform.
  - intros c'; look_up; updates; try tauto; now destruct (untouched T s c R) as [-> ->].
  - eapply use_up_tallies; eassumption.
  - now apply store_flags with (flag_value s).
Qed.

Lemma chooses_followed c n messages : is_followed (Chooses c n messages).
Proof.
  begin; take_turn; destruct does as [|max|] eqn:Hdoes; try discriminate; went_well Hallow.
  injection Hallow as <-; split; [assumption|]; rewrite (mirrors_progress _ _ _ HK) in *; parts.
  eexists; split; [apply repeats_once; [split; [reflexivity | now intros (? & ? & ? & _)]|]|].
  { cbn [step]; rewrite Hdoes; now replace (_ && _) with true by lia. }
  performed Hperform; intros c'; destruct (untouched T s c R) as [Hchosen Hsent].
  look_up; rewrite ?HP; destruct (messages =? 0); updates; try tauto; try lia; now rewrite Hchosen, Hsent.
Qed.

Lemma injects_followed c n count : is_followed (Injects c n count).
Proof.
  begin; take_turn; injection Hallow as <-; split; [assumption|].
  assert (Hfree : jammed T s = false) by eauto using not_jammed, flowing_fits.
  assert (Hquota : to_inject (op_of T c (pc s c)) (get (progresses K) c 0 0) = quota T s c (pc s c))
    by now rewrite (mirrors_progress _ _ _ HK).
  assert (Hleft : sent s c (pc s c) + count <= quota T s c (pc s c))
    by (rewrite Hquota, (mirrors_progress _ _ _ HK) in *; parts; lia).
  clear - R HK Hc Hcount Hperform Hfree Hquota Hleft.
  destruct (repeats_by T (Inject c) (fun j s1 => exists sent1,
    s1 = Build_state (if sent s c (pc s c) + j =? quota T s c (pc s c) then set (pc s) c (pc s c + 1) else pc s)
           (chosen s) sent1 (fetched s) (arrived s) (popped s) (fifo s) (unwaited s) (flag_value s) /\
    forall c' n', sent1 c' n' = sent s c' n' + if (c' =? c) && (n' =? pc s c) then j else 0)
    (on_course (Injects c (pc s c) count)) count s) as (s' & Hrepeats & sent1 & -> & Hsent); [lia|..].
  - exists (sent s); replace (_ =? _) with false by lia; split; [now destruct s | intros; destruct (_ && _); lia].
  - intros j s1 Hj _ (sent1 & -> & Hsent); replace (_ =? _) with false by lia.
    split; [split; [reflexivity | now intros (? & ? & ? & _)]|].
    cbn [step]; fields; change (jammed T _) with (jammed T s); change (quota T _ c) with (quota T s c).
    rewrite Hsent, !Z.eqb_refl; cbn [andb]; apply when_true; [lia|].
    eexists; split; [now rewrite Z.add_assoc|].
    intros c' n'; updates; rewrite ?Hsent; each_if; lia.
  - eexists; split; [exact Hrepeats|]; clear Hrepeats; performed Hperform.
    + intros c'; rewrite Hsent; destruct (untouched T s c R) as [Hchosen Hnext].
      rewrite Hquota; look_up; [destruct Hkey as [-> _]|]; rewrite !HP; parts.
      all: destruct (_ =? quota _ _ _ _); updates; try tauto; unfold before; f_equal; each_if; lia.
    + exact (underway_launch T _ _ _ _ _ _ _ _ HN Hsent).
    + exact (underway_launch T _ _ _ _ _ _ _ _ HU Hsent).
Qed.

Lemma fetches_followed c n d count : is_followed (Fetches c n d count).
Proof.
  begin; injection Hallow as <-; split; [assumption|].
  assert (Hfree : jammed T s = false) by eauto using not_jammed, flowing_fits.
  assert (fetches (op_of T c n) && goes_to (op_of T c n) d = true /\ fetched s c n d + count <= sent s c n)
    as [Hgoes Hleft] by (rewrite (mirrors_unfetched _ _ _ HK) in *; destruct (_ && _); lia).
  clear - HK Hcount Hperform Hfree Hgoes Hleft.
  destruct (repeats_by T (Fetch c n d) (fun j s1 => exists fetched1 unwaited1,
    s1 = Build_state (pc s) (chosen s) (sent s) fetched1 (arrived s) (popped s) (fifo s) unwaited1 (flag_value s) /\
    (forall c' n' d', fetched1 c' n' d' = bumped (fetched s) c n d j c' n' d') /\
    forall c' k, unwaited1 c' k =
      raised (unwaited s) (held_by (holder (op_of T c n)) (counts_fetch (op_of T c n))) j c' k)
    (on_course (Fetches c n d count)) count s) as (s' & Hrepeats & ? & ? & -> & ? & ?); [lia|..].
  - exists (fetched s), (unwaited s); split; [now destruct s | auto using bumped_none, raised_none].
  - intros j s1 Hj _ (fetched1 & unwaited1 & -> & Hfetched & Hunwaited).
    split; [split; [reflexivity | now intros (? & ? & ? & _)]|].
    cbn [step]; fields; change (jammed T _) with (jammed T s).
    apply when_true; [rewrite Hfetched, bumped_here; lia|].
    do 2 eexists; split; [reflexivity | auto using bumped_next, raised_next].
  - eexists; split; [exact Hrepeats|]; clear Hrepeats; performed Hperform.
    + eapply underway_pass; eassumption.
    + eapply raise_tallies; eassumption.
Qed.

Lemma arrives_followed c n d count : is_followed (Arrives c n d count).
Proof.
  begin; assert (Hfits : overfills_only T None (fifo s)) by eauto using flowing_fits.
  assert (goes_to (op_of T c n) d = true /\ arrived s c n d + count <= loaded T s c n d) as [Hgoes Hleft].
  { rewrite (mirrors_unfetched _ _ _ HK), (mirrors_flying _ _ _ HK) in *; unfold loaded.
    destruct goes_to, fetches; cbn [andb] in *; lia. }
  assert (Hc : active T c = true).
  { destruct (reachable_stages T s c n d R) as (? & ? & _); apply (sent_real T s c n R); lia. }
  destruct (in_order_spec _ _ _ _ _ _ _ _ HK HL Hc Hallow) as [? Hbehind]; split; [assumption|].
  assert (Hroom : is_post (op_of T c n) = true -> queued s d + count <= places T d).
  { unfold queued; rewrite <- (batched_held _ _ (mirrors_queues _ _ _ HK d)); lia. }
  clear - HK Hcount Hperform Hfits Hgoes Hleft Hbehind Hroom; unfold queued, places in Hroom.
  destruct (repeats_by T (Arrive c n d) (fun j s1 => exists arrived1 fifo1 unwaited1 flags1,
    s1 = Build_state (pc s) (chosen s) (sent s) (fetched s) arrived1 (popped s) fifo1 unwaited1 flags1 /\
    (forall c' n' d', arrived1 c' n' d' = bumped (arrived s) c n d j c' n' d') /\
    (forall c' k, unwaited1 c' k = raised (unwaited s) (held_by d (counts (op_of T c n))) j c' k) /\
    if is_post (op_of T c n)
    then flags1 = flag_value s /\ forall d', fifo1 d' = set (fifo s) d (fifo s d ++ copies (c, n) j) d'
    else fifo1 = fifo s /\
         forall f, flags1 f = if 0 <? j then after_store T (flag_value s) c n d f else flag_value s f)
    (on_course (Arrives c n d count)) count s)
    as (s' & Hrepeats & arrived1 & fifo1 & ? & flags1 & -> & ? & ? & Hrest); [lia|..].
  - exists (arrived s), (fifo s), (unwaited s), (flag_value s); split; [now destruct s|].
    do 2 (split; [auto using bumped_none, raised_none|]).
    destruct is_post; split; auto; intros d'; updates; now rewrite app_nil_r.
  - intros j s1 Hj Hleads%Hbehind (arrived1 & fifo1 & unwaited1 & flags1 & -> & Harrived & Hunwaited & Hrest).
    split; [split; [reflexivity | now intros (? & ? & ? & _)]|].
    cbn [step]; rewrite Hleads; clear Hleads; change (loaded T _ c) with (loaded T s c); apply when_true.
    + rewrite not_jammed; unfold has_room, queued; fields; [rewrite Harrived, bumped_here|].
      * destruct is_post; [|lia]; destruct Hrest as [_ ->]; updates.
        rewrite app_length, Nat2Z.inj_add, copies_length by lia; destruct pressure; lia.
      * intros Hnetwork d' _ Hd'; rewrite Hnetwork in Hroom; specialize (Hfits d' ltac:(easy) Hd').
        destruct is_post; [destruct Hrest as [_ ->] | now destruct Hrest as [-> _]]; updates.
        rewrite app_length, Nat2Z.inj_add, copies_length; lia.
    + do 4 eexists; split; [reflexivity|]; fields; do 2 (split; [auto using bumped_next, raised_next|]).
      unfold flags_after; cbn [landing]; destruct is_post; destruct Hrest as [-> Hrest]; (split; [reflexivity|]).
      * intros d'; updates; rewrite Hrest; updates; now rewrite copies_add, app_assoc by lia.
      * replace (0 <? j + 1) with true by lia; exact (store_again _ _ _ _ _ _ _ Hrest).
  - eexists; split; [exact Hrepeats|]; clear Hrepeats Hbehind.
    destruct HK as [HP HN HU HQ HJ HB HF], K as [P N U Q J B F]; cbn [perform] in Hperform; went_well Hperform.
    pose proof (batched_join _ _ (c, n) _ Hcount (HQ d)) as Hjoined.
    destruct is_post; destruct Hrest as [-> Hrest]; injection Hperform as <-; split; parts; try assumption;
      try (eapply underway_pass; eassumption); try (eapply raise_tallies; eassumption).
    + intros d'; rewrite Hrest; look_up; updates; auto; tauto.
    + intros d' Hjam Hd'; rewrite Hrest; updates; [|now apply Hfits].
      rewrite <- (batched_held _ _ Hjoined); apply Z.ltb_ge; now destruct (_ <? _) in Hjam |- *.
    + apply store_flags with (flag_value s); [assumption|]; now replace (0 <? count) with true in Hrest by lia.
Qed.

Lemma pops_followed c n d count : is_followed (Pops c n d count).
Proof.
  begin; rewrite (mirrors_progress _ _ _ HK) in *; parts; pose proof (mirrors_queues _ _ _ HK d) as Hq.
  destruct (get (queues K) d 0 0) as [|[oldest all] q] eqn:Eq; [discriminate|]; went_well Hallow.
  injection Hallow as <-; split; [assumption|].
  assert (oldest = (c, n) /\ count <= all) as [-> Hall] by (rewrite <- same_eq; lia).
  inversion Hq as [|? ? ? rest ? Hrest Ebatches Hfifo]; subst; symmetry in Hfifo.
  destruct (repeats_by T (Pop d) (fun j s1 => exists popped1 fifo1 flags1,
    s1 = Build_state (pc s) (chosen s) (sent s) (fetched s) (arrived s) popped1 fifo1 (unwaited s) flags1 /\
    (forall d', fifo1 d' = set (fifo s) d (copies (c, n) (all - j) ++ rest) d') /\
    forall f, flags1 f = if 0 <? j then after_store T (flag_value s) c n d f else flag_value s f)
    (on_course (Pops c n d count)) count s) as (s' & Hrepeats & ? & fifo1 & flags1 & -> & Hfifo1 & Hflags); [lia|..].
  - exists (popped s), (fifo s), (flag_value s); split; [now destruct s|]; split; [|reflexivity].
    intros d'; rewrite Z.sub_0_r; now updates.
  - intros j s1 Hj _ (popped1 & fifo1 & flags1 & -> & Hfifo1 & Hflags).
    assert (Hhead : fifo1 d = (c, n) :: copies (c, n) (all - (j + 1)) ++ rest).
    { rewrite Hfifo1; updates; replace (all - j) with (1 + (all - (j + 1))) by lia; now rewrite copies_add by lia. }
    split; [split; [cbn; now rewrite Hhead | now intros (? & ? & ? & _)]|].
    cbn [step]; unfold flags_after; cbn [landing]; fields; rewrite Hhead; apply when_true; [assumption|].
    do 3 eexists; split; [reflexivity|]; split; [intros d'; updates; rewrite Hfifo1; now updates|].
    replace (0 <? j + 1) with true by lia; exact (store_again _ _ _ _ _ _ _ Hflags).
  - eexists; split; [exact Hrepeats|]; clear Hrepeats.
    pose proof (batched_leave (c, n) _ _ _ _ Hall Hrest) as Hleft; rewrite <- Eq in Hleft; performed Hperform.
    + intros d'; rewrite Hfifo1; look_up; updates; auto; tauto.
    + intros d' Hjam Hd'; rewrite Hfifo1; rewrite (batched_held _ _ Hleft) in Hjam.
      assert (Hbefore : J <> Some d' \/ d' = d /\ Z.of_nat (length (copies (c, n) (all - count) ++ rest)) <= depth T d).
      { destruct J as [owner|]; [|now left]; destruct (_ && _) eqn:? in Hjam; [|now left].
        destruct (Z.eq_dec owner d'); [right; lia | left; congruence]. }
      destruct Hbefore as [Hfits%HJ | [-> ?]]; updates; auto.
      rewrite Hfifo in Hfits; rewrite app_length, Nat2Z.inj_add, copies_length in * by lia; lia.
    + apply store_flags with (flag_value s); [assumption|]; now replace (0 <? count) with true in Hflags by lia.
Qed.

Theorem events_are_followed e : is_followed e.
Proof.
  destruct e; auto using completes_followed, chooses_followed, injects_followed, fetches_followed,
    arrives_followed, pops_followed.
Qed.

End Enabled.

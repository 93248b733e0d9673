(** A trace that the validator accepts is an execution with no violation. *)

From Tallyproof Require Import Machine Traces.
From Tallyproof.Soundness Require Import Steps.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control Contents Validate.
From Tallyproof.Validation Require Import Basics Ledgers Mirrors Enabled Accesses.

Section Valid.
Variable T : table.

Theorem commits_violation s v : v <> Deadlock -> violation T s v <-> exists a, commits T s a v.
Proof.
  destruct v; try easy; intros _; split.
  - intros (c & k & H); now exists (Execute c), c, k.
  - intros (a & c & k & _ & H); now exists c, k.
  - now exists (Execute 0).
  - now intros [].
Qed.

Lemma reads_and_lands e s c n : instance_of e = (c, n) -> subject s (action_of e) = Some (c, n) ->
  reading s (action_of e) = when (is_reading e) (c, n) /\
  landing T s (action_of e) = match lands_at (op_of T c n) e with Some d => Some (c, n, d) | None => None end.
Proof.
  destruct e; intros [= -> ->]; cbn; try easy; [now intros [= <-] | now destruct is_post|].
  now destruct fifo; [|intros [= ->]].
Qed.

Definition is_execute (a : action) : Prop := exists c, a = Execute c.

Lemma overflow_stays s a s' : step T s a = Some s' -> ~ is_execute a ->
  violation T s CounterOverflow -> violation T s' CounterOverflow.
Proof.
  intros H Ha (c & k & Hwaiter & Hover); exists c, k; split; [assumption|].
  step_cases H; try assumption; [destruct Ha; now exists ac|..].
  all: unfold count_up; destruct (held_by _ _); each_if; lia.
Qed.

Lemma overflow_lasts a fine k s s' : repeats T a fine k s s' -> ~ is_execute a ->
  violation T s CounterOverflow -> violation T s' CounterOverflow.
Proof. induction 1; eauto using overflow_stays. Qed.

(** [M] are the marks before the event, and [M'] after. The checks that were made once hold for
    each repetition, since an action that is repeated does not both read and write. *)
Lemma checks_last e c n M M' k s s' : instance_of e = (c, n) ->
  (forall d, lands_at (op_of T c n) e = Some d -> may_write T M' c n d) ->
  repeats T (action_of e) (on_course T e) k s s' -> (is_execute (action_of e) -> k <= 1) ->
  reachable T s -> marked T M' s -> ~ violation T s' CounterOverflow ->
  (0 < k -> ~ violation T s CounterOverflow /\ (is_reading e = true -> marked T M s /\ may_read T M s c n)) ->
  repeats T (action_of e) (harmless T e) k s s' /\ marked T M' s'.
Proof.
  intros He Hwrite; induction 1 as [|k s s1 s2 [Hsubject Hlost] Hstep Hrest IH]; [auto using repeats_done|].
  intros Honce R HM' Hlast Hfirst; destruct (repeats_leads _ _ _ _ _ _ Hrest) as [Hk _].
  destruct Hfirst as [Hfits Hread]; [lia|].
  destruct (reads_and_lands e s c n He ltac:(congruence)) as [Hreading Hlanding].
  assert (Hlands : forall c' n' d, landing T s (action_of e) = Some (c', n', d) -> may_write T M' c' n' d).
  { rewrite Hlanding; destruct lands_at; intros ? ? ? [= <- <- <-]; auto. }
  destruct IH as [IH ?]; [intros ?%Honce; lia | exact (leads_on _ _ _ _ _ R Hstep) | | assumption|..].
  - apply (marked_step T _ _ _ _ R Hstep HM'); apply Hlands.
  - intros Hmore; assert (Ha : ~ is_execute (action_of e)) by (intros ?%Honce; lia).
    split; [eauto using overflow_lasts|]; intros Hreads; destruct (Hread Hreads) as [HM Hmay].
    split; [|eauto using may_read_stays, leads_step].
    apply (marked_step T _ _ _ _ R Hstep HM); destruct e; try easy; destruct Ha; now eexists.
  - split; [|assumption]; apply repeats_more with s1; [|assumption..]; split; [assumption|].
    destruct (read_harmless T M s (action_of e)) as [? ?].
    { rewrite Hreading; intros ? ? [? [= <- <-]]%when_some; auto. }
    intros []; try assumption; [exact (write_harmless T _ _ _ HM' Hlands) | easy].
Qed.

Record tracks (v : tracker) (s : state) : Prop := {
  tracks_period : 0 <= period T;
  tracks_reachable : reachable T s;
  tracks_control : mirrors T (controls v) s;
  tracks_lanes : orderly T (lanes v) s;
  tracks_unlanded : awaited T (unlanded v) s;
  tracks_marks : marked T (marks v) s }.

Lemma first_tracks v : first_tracker T = Fine v -> tracks v (initial T).
Proof.
  unfold first_tracker; intros H; went_well H; injection H as <-.
  split; [lia | constructor | now apply first_mirrors | apply covers_at_first.. | apply first_marked].
Qed.

Lemma feed_tracks v e v' s : tracks v s -> feed T v e = Fine v' ->
  exists s', repeats T (action_of e) (harmless T e) (times e) s s' /\ tracks v' s'.
Proof.
  intros [Hperiod R HK HL HW HM]; unfold feed; destruct (instance_of e) as [c n] eqn:He.
  destruct (Z.ltb_spec 0 (times e)) as [Htimes|]; [|easy].
  destruct allow as [L|] eqn:Hallow; [|easy].
  destruct (if is_reading e then _ else _) as [W|] eqn:Hread; [|easy].
  destruct (match lands_at _ _ with Some _ => _ | None => _ end) as [M|] eqn:Hwrite; [|easy].
  destruct perform as [K|] eqn:Hperform; intros [= <-].
  pose proof (events_are_followed T _ K _ L s R HK HL e) as Hfollowed; unfold is_followed in Hfollowed.
  rewrite He in Hfollowed; destruct (Hfollowed Htimes Hallow Hperform) as (HL' & s' & Hrepeats & HK').
  assert (awaited T W s /\ (is_reading e = true -> may_read T (marks v) s c n)) as [HW' Hreads].
  { destruct is_reading; [eapply check_read_spec in Hread as []; eauto | now injection Hread as <-]. }
  assert (marked T M s /\ forall d, lands_at (op_of T c n) e = Some d -> may_write T M c n d) as [HM' Hwrites].
  { destruct lands_at; [|now injection Hwrite as <-].
    apply (check_write_spec T _ _ s) in Hwrite as []; [split; [|intros ? [= <-]] |]; assumption. }
  destruct (checks_last e c n (marks v) M _ s s' He Hwrites Hrepeats) as [? ?]; try assumption.
  - intros [? ?]; now destruct e.
  - exact (tallied_fits T _ _ (mirrors_pending _ _ _ HK')).
  - split; [exact (tallied_fits T _ _ (mirrors_pending _ _ _ HK)) | auto].
  - exists s'; split; [assumption|]; apply repeats_leads in Hrepeats as [_ Hleads].
    split; try assumption; [exact (leads_trans _ _ _ _ R Hleads)|..].
    + revert HL'; apply covers_more; eauto using delivered_stays.
    + revert HW'; apply covers_more; eauto using written_stays.
Qed.

Theorem validate_sound events v : validate T events = Fine v ->
  exists s, follows T events (initial T) s /\ forall c, position v c = pc s c.
Proof.
  unfold validate; pose proof first_tracks as H; revert H; generalize (first_tracker T) (initial T).
  induction events as [|e rest IH]; intros so_far s Htracks; cbn [fold_left].
  - intros [_ _ HK _ _ _]%Htracks; exists s; split; [constructor; exact (tallied_fits T _ _ (mirrors_pending _ _ _ HK))|].
    intros c; unfold position; now rewrite (mirrors_progress _ _ _ HK).
  - assert (Hstuck : forall why, fold_left (fun so_far e => do v <- so_far; feed T v e) rest (Refused why) <> Fine v).
    { clear; induction rest; cbn; easy. }
    destruct so_far as [v0|]; [destruct (feed T v0 e) as [v1|] eqn:Hfeed|]; try now intros ?%Hstuck.
    destruct (feed_tracks _ _ _ s (Htracks v0 eq_refl) Hfeed) as (s1 & ? & ?).
    intros (s2 & ? & ?)%(IH _ s1); [eauto using follows_on | now intros ? [= <-]].
Qed.

End Valid.

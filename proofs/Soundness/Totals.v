(** A counter's total: its start value and all that has ever counted on it. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Tallies.

(** The event that an action brings one packet nearer. *)
Definition moved (a : action) : option event :=
  match a with
  | Fetch c n d => Some (Event Fetched c n d)
  | Arrive c n d => Some (Event Arrived c n d)
  | Execute _ | Choose _ _ | Inject _ | Pop _ => None
  end.

Section Increment.
Variable T : table.

Definition raised (a : action) : option place :=
  match moved a with Some e => counter_of T e | None => None end.

(** What an increment has counted, over all rounds. *)
Definition delivered (s : state) (e : event) : Z :=
  sum_below (pc s (who e) + 1) (fun r => progress T s (shift T r e)).

Lemma counter_of_shift r e : counter_of T (shift T r e) = counter_of T e.
Proof. unfold counter_of; cbn; now rewrite op_of_shift. Qed.

Lemma progress_moved s a s' e : step T s a = Some s' -> moved a = Some e ->
  progress T s' e = progress T s e + 1 /\ goes_to (op_of T (who e) (instance e)) (dest e) = true.
Proof.
  intros H; step_cases H; intros [= <-]; split_ands; (split; [|assumption]);
    unfold progress, loaded; cbn; [destruct fetches; [|discriminate]|]; now updates.
Qed.

Lemma progress_unmoved s a s' e k : step T s a = Some s' -> counter_of T e = Some k ->
  moved a <> Some e -> progress T s' e = progress T s e.
Proof.
  destruct e as [[] c n d]; unfold counter_of, progress, loaded; cbn; try discriminate; intros H Hk.
  - destruct fetches; [|discriminate]; step_cases H; cbn; try reflexivity; now updates.
  - step_cases H; cbn; try reflexivity; now updates.
Qed.

Lemma not_begun s e : reachable T s -> pc s (who e) < instance e -> progress T s e = 0.
Proof.
  intros R H; pose proof (progress_bounds T s e R); pose proof (sent_real T s (who e) (instance e) R).
  lia.
Qed.

Context {k : place} {e : event} (real : increments_counter T k e).

Lemma progress_weight s r : reachable T s -> 0 <= r ->
  progress T s (shift T r e) <= weight T e /\
  (holds T s (shift T r e) <-> progress T s (shift T r e) = weight T e).
Proof.
  intros R Hr; destruct real as [_ Hi _ _ Hweight]; unfold weight in *.
  rewrite <- (op_of_shift T _ _ r) in *; pose proof (sent_packets T s _ _ R Hweight).
  pose proof (progress_bounds T s (shift T r e) R); unfold holds; cbn [who instance shift] in *.
  assert (0 <= r * size T (who e)) by (apply Z.mul_nonneg_nonneg; lia); lia.
Qed.

Definition quiet_from (s : state) (m : Z) : Prop := forall r, m <= r -> progress T s (shift T r e) = 0.

Lemma quiet_ahead s m : reachable T s -> pc s (who e) < m -> quiet_from s m.
Proof.
  intros R Hm r Hr; apply not_begun; [assumption|]; cbn.
  pose proof (increment_position _ _ _ real); pose proof (pc_nonneg T s (who e) R); nia.
Qed.

Lemma delivered_until s m : reachable T s -> quiet_from s m ->
  delivered s e = sum_below m (fun r => progress T s (shift T r e)).
Proof.
  intros R Q; unfold delivered; destruct (Z.le_ge_cases m (pc s (who e) + 1)).
  - now apply sum_zero_tail.
  - symmetry; apply sum_zero_tail; [assumption | apply quiet_ahead; [assumption | lia]].
Qed.

Lemma delivered_at_most s m : reachable T s -> 0 <= m -> quiet_from s m ->
  delivered s e <= weight T e * m /\
  forall r, 0 <= r < m -> ~ holds T s (shift T r e) -> delivered s e < weight T e * m.
Proof.
  intros R Hm Q; rewrite (delivered_until s m R Q).
  replace (weight T e * m) with (sum_below m (fun _ => weight T e)) by (rewrite sum_const, Z.max_r; lia).
  assert (H : forall r, 0 <= r < m -> progress T s (shift T r e) <= weight T e)
    by (intros; now apply progress_weight).
  split; [now apply sum_le|]; intros r Hr Hnot.
  pose proof (sum_gap _ _ _ r H Hr) as Hgap; cbv beta in Hgap.
  destruct (progress_weight s r R (proj1 Hr)) as [? Hfull]; rewrite Hfull in Hnot; lia.
Qed.

Lemma delivered_at_least s m : reachable T s -> 0 <= m ->
  (forall r, 0 <= r < m -> holds T s (shift T r e)) -> weight T e * m <= delivered s e.
Proof.
  intros R Hm H; set (n := Z.max m (pc s (who e) + 1)).
  rewrite (delivered_until s n R) by (apply quiet_ahead; [assumption | lia]).
  transitivity (sum_below n (fun r => if r <? m then weight T e else 0)).
  - rewrite (sum_zero_tail n m), (sum_ext m _ (fun _ => weight T e)), sum_const, Z.max_r;
      [lia | lia | intros r ?; destruct (r <? m) eqn:?; lia | lia | intros r ?; destruct (r <? m) eqn:?; lia].
  - apply sum_le; intros r Hr; destruct (Z.ltb_spec r m); [|now apply progress_bounds].
    destruct (progress_weight s r R (proj1 Hr)) as [_ [-> _]]; [lia | apply H; lia].
Qed.

Lemma delivered_unmoved s a s' : reachable T s -> step T s a = Some s' ->
  (forall r, moved a <> Some (shift T r e)) -> delivered s' e = delivered s e.
Proof.
  intros R H Hother; pose proof (pc_grows _ _ (step_grows _ _ _ _ H) (who e)).
  rewrite (delivered_until s (pc s' (who e) + 1) R) by (apply quiet_ahead; [assumption | lia]).
  apply sum_ext; intros r _; apply (progress_unmoved s a s' _ k); auto.
  rewrite counter_of_shift; apply real.
Qed.

Lemma delivered_moved s a s' r : reachable T s -> step T s a = Some s' -> 0 <= r ->
  moved a = Some (shift T r e) -> delivered s' e = delivered s e + 1.
Proof.
  intros R H Hr Hmoved; pose proof (pc_grows _ _ (step_grows _ _ _ _ H) (who e)).
  pose proof (leads_on T _ _ _ _ R H) as R'; set (m := Z.max r (pc s' (who e)) + 1).
  rewrite (delivered_until s m R), (delivered_until s' m R') by (apply quiet_ahead; [assumption | lia]).
  rewrite (sum_change m (fun q => progress T s (shift T q e)) _ r); [| |lia].
  - destruct (progress_moved _ _ _ _ H Hmoved) as [-> _]; lia.
  - intros q _ Hq; apply (progress_unmoved s a s' _ k H); [rewrite counter_of_shift; apply real|].
    rewrite Hmoved; intros [= E]; pose proof (increment_position _ _ _ real); nia.
Qed.

End Increment.

Section Totals.
Context {T : table} {C : certificate} (A : accepted T C).

Definition total (s : state) (k : place) : Z :=
  let all := increments (counter_info C k) in
  start T k + sum_below (items all) (fun j => delivered T s (item all j)).

(** Whatever raises a counter is one of its listed increments, in some round. *)
Lemma raiser_listed s a s' k : counter_listed C k = true ->
  reachable T s -> step T s a = Some s' -> raised T a = Some k ->
  let all := increments (counter_info C k) in
  exists j r, 0 <= j < items all /\ 0 <= r /\ moved a = Some (shift T r (item all j)).
Proof.
  unfold raised; intros Hawaited R H Hk; destruct (moved a) as [e|] eqn:Hmoved; [|discriminate].
  destruct (progress_moved T _ _ _ _ H Hmoved) as [Hmore Hto%goes_to_in].
  pose proof (leads_on T _ _ _ _ R H) as R'.
  destruct (sent_real T s' (who e) (instance e) R') as [Hc [Hn _]].
  { pose proof (progress_bounds T s e R); pose proof (progress_bounds T s' e R'); lia. }
  destruct e as [stage c n d]; cbn [who instance dest] in *.
  destruct (in_rounds T c n Hc) as (i & r & -> & Hi & Hr & Hop); rewrite Hop in Hto.
  change (Event stage c (i + r * size T c) d) with (shift T r (Event stage c i d)) in *.
  rewrite counter_of_shift in Hk.
  assert (Hlisted : increment_listed T C (Event stage c i d) = true).
  { destruct (andb_prop _ _ (counts_checked _ _ A c i Hc Hi)) as [_ L]; rewrite forallb_forall in L.
    apply L, andb_prop in Hto as [? ?]; now destruct stage. }
  unfold increment_listed in Hlisted; rewrite Hk, Hawaited in Hlisted.
  apply event_listed_spec in Hlisted as [Hslot E]; eexists _, r; split; [exact Hslot|]; rewrite E; auto.
Qed.

Variable k : place.
Hypothesis listed : counter_listed C k = true.
Notation h := (counter_info C k).

Lemma total_step s a s' : reachable T s -> step T s a = Some s' ->
  total s' k = total s k + (if is_counter (raised T a) k then 1 else 0).
Proof.
  intros R H; unfold total; destruct (is_counter (raised T a) k) eqn:Hk.
  - apply is_counter_eq in Hk; destruct (raiser_listed _ _ _ _ listed R H Hk) as (j & r & Hj & Hr & Hmoved).
    destruct (increment_facts A k listed j Hj) as (Hreal & Hslot & _).
    rewrite (sum_change _ (fun j => delivered T s (item (increments h) j)) _ j); [| |assumption].
    + rewrite (delivered_moved T Hreal _ _ _ r R H Hr Hmoved); lia.
    + intros j' Hj' Hne; destruct (increment_facts A k listed j' Hj') as (Hreal' & Hslot' & _).
      apply (delivered_unmoved T Hreal' _ _ _ R H); intros q; rewrite Hmoved.
      intros E; apply Hne; rewrite <- Hslot, <- Hslot'; f_equal.
      apply (shift_injective T _ _ q r); [apply Hreal' | apply Hreal | congruence].
  - rewrite Z.add_0_r; f_equal; apply sum_ext; intros j Hj.
    destruct (increment_facts A k listed j Hj) as [Hreal _].
    apply (delivered_unmoved T Hreal _ _ _ R H); intros r Hmoved.
    apply not_true_iff_false in Hk; apply Hk, is_counter_eq; unfold raised.
    rewrite Hmoved, counter_of_shift; apply Hreal.
Qed.

Lemma total_initial : total (initial T) k = start T k.
Proof.
  clear A listed; unfold total; rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [lia|].
  intros j _; unfold delivered; rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [lia|]; intros r _.
  apply Z.le_antisymm; apply (progress_bounds T (initial T)), leads_here.
Qed.

Notation N := (items (increments h)).

Lemma total_at_most s amount r :
  (forall j, 0 <= j < N -> let e := item (increments h) j in delivered T s e <= amount j + r * weight T e) ->
  total s k <= start T k + sum_below N amount + r * rate h.
Proof.
  intros H; rewrite <- (weights_sum A k listed), <- Z.add_assoc, <- sum_linear.
  now apply Z.add_le_mono_l, sum_le.
Qed.

(** * Cuts in the sequence of increments *)

(** How many rounds of the increment [j] come before the cut. *)
Definition rounds_before (cut j : Z) : Z := cut / N + (if j <? cut mod N then 1 else 0).

Lemma rounds_before_spec cut j q : 0 <= j < N -> q < rounds_before cut j <-> j + q * N < cut.
Proof.
  intros Hj; unfold rounds_before; destruct (split_round cut N) as (i & r & -> & Hi); [lia|].
  rewrite div_round, mod_round by assumption; destruct (Z.ltb_spec j i); nia.
Qed.

Lemma rounds_before_nonneg cut j : 0 <= cut -> 0 <= j < N -> 0 <= rounds_before cut j.
Proof. intros Hcut Hj; pose proof (rounds_before_spec cut j (-1) Hj); lia. Qed.

Lemma counted_sum cut :
  counted T k h cut = start T k + sum_below N (fun j => weight T (item (increments h) j) * rounds_before cut j).
Proof.
  pose proof (Z.mod_pos_bound cut N (increments_exist A k listed)); unfold counted, carried; f_equal.
  rewrite <- (earlier_counts_sum A k listed), <- (sum_prefix N), <- (weights_sum A k listed), <- sum_linear by lia.
  apply sum_ext; intros j _; unfold rounds_before; destruct (j <? _); lia.
Qed.

(** If nothing after a cut has counted, the total reaches the cut only with all that is before it. *)
Lemma squeezed s cut x : reachable T s -> 0 <= cut ->
  (forall y, cut <= y -> progress T s (numbered T (increments h) y) = 0) ->
  counted T k h cut <= total s k -> x < cut -> holds T s (numbered T (increments h) x).
Proof.
  intros R Hcut Hquiet Htotal; destruct (split_round x N (increments_exist A k listed)) as (j & q & -> & Hj).
  rewrite <- rounds_before_spec, numbered_round by assumption; intros Hq.
  destruct (Z.lt_ge_cases q 0).
  { destruct (increment_facts A k listed j Hj) as [?%increment_position _].
    apply holds_negative; [assumption|]; cbn; nia. }
  destruct (holds_dec T s (shift T q (item (increments h) j))) as [|Hnot]; [assumption | exfalso].
  assert (Hmost : forall j, 0 <= j < N -> @quiet_from T (item (increments h) j) s (rounds_before cut j)).
  { intros i Hi r Hr; rewrite <- numbered_round by assumption; apply Hquiet.
    pose proof (rounds_before_spec cut i r Hi); lia. }
  pose proof (fun j Hj => delivered_at_most T (proj1 (increment_facts A k listed j Hj)) s _ R
    (rounds_before_nonneg cut j Hcut Hj) (Hmost j Hj)) as Hbound.
  apply (Hbound j Hj) in Hnot; [|lia]; rewrite counted_sum in Htotal; unfold total in Htotal.
  pose proof (sum_gap N _ _ j (fun j Hj => proj1 (Hbound j Hj)) Hj) as Hgap; cbv beta in Hgap; lia.
Qed.

Lemma total_reaches s cut : reachable T s -> 0 <= cut ->
  (forall x, 0 <= x < cut -> holds T s (numbered T (increments h) x)) -> counted T k h cut <= total s k.
Proof.
  intros R Hcut H; rewrite counted_sum; apply Z.add_le_mono_l, sum_le; intros j Hj.
  apply (delivered_at_least T (proj1 (increment_facts A k listed j Hj))); auto using rounds_before_nonneg.
  intros q [? Hq]; rewrite <- numbered_round by assumption; apply H.
  apply rounds_before_spec in Hq; [nia | assumption].
Qed.

End Totals.

Arguments total T C s k : clear implicits.

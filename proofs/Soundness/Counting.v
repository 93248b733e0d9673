(** Two invariants of counters, that each is in balance and that its tight cuts mean what they say,
    and the rules for facts that rest on them. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Staircase Certificate Order Counters Facts.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Tallies Totals.

Definition balanced (T : table) (C : certificate) (s : state) : Prop :=
  forall k c, counter_listed C k = true -> In c (waiters (counter_info C k)) ->
  unwaited s c k = total T C s k - waited T C k c (pc s c) /\ 0 <= unwaited s c k.

Definition tight_complete (T : table) (C : certificate) (s : state) : Prop :=
  forall k cut x, let h := counter_info C k in
  counter_listed C k = true -> 0 <= cut -> counted T k h cut <= carried h (level h) cut ->
  counted T k h cut <= total T C s k -> x < cut -> holds T s (numbered T (increments h) x).

Section Counting.
Context {T : table} {C : certificate} (A : accepted T C).

Section Counter.
Variable k : place.
Hypothesis listed : counter_listed C k = true.
Notation h := (counter_info C k).
Notation N := (items (increments h)).

(** * Gates bound the total *)

Lemma gate_facts s j : orderly T C s -> 0 <= j < N ->
  let e := item (increments h) j in
  (forall c, In c (waiters h) -> gate (waiter_info h c) j < size T c /\
     forall q, instance e + q * size T (who e) <= pc s (who e) -> gate (waiter_info h c) j + q * size T c < pc s c) /\
  exists c, In c (waiters h) /\ level h j <= waited_through T C k h c (gate (waiter_info h c) j).
Proof.
  intros O Hj; destruct (counter_checked _ _ A k listed) as (_ & H & _).
  apply (all_below_spec _ _ H), andb_prop in Hj as [Hgates (c & Hc & Hlevel%Z.leb_le)%existsb_exists].
  split; [|eauto]; rewrite forallb_forall in Hgates; intros c' [?%Z.ltb_lt Hgate]%Hgates%andb_prop.
  split; [assumption|]; intros q Hbegun.
  now apply (holds_passed_in T), (follows_sound _ _ _ _ _ O Hgate), holds_begun_in.
Qed.

Lemma quiet_by_gate s c n r j : orderly T C s -> In c (waiters h) -> 0 <= j < N -> pc s c <= n + r * size T c ->
  @quiet_from T (item (increments h) j) s (Z.max 0 (strides (n - gate (waiter_info h c) j) (size T c)) + r).
Proof.
  intros O Hc Hj Hpc q Hq; apply not_begun; [apply O|]; apply Z.nle_gt; intros Hbegun.
  apply (proj1 (gate_facts s j O Hj) c Hc) in Hbegun.
  pose proof (strides_le (n - gate (waiter_info h c) j) _ (q - r) (waiter_size A k listed c Hc)); lia.
Qed.

Lemma total_before s c i r : orderly T C s -> In c (waiters h) -> 0 <= i < size T c -> 0 <= r ->
  pc s c <= i + r * size T c ->
  total T C s k <= start T k + height_at (size T c) i (let_through T h c) + r * rate h.
Proof.
  intros O Hc Hi Hr Hpc; unfold let_through; erewrite stairs_added by (intros; now apply stair_added).
  apply (total_at_most A k listed); intros j Hj; cbv zeta.
  pose proof (quiet_by_gate s c i r j O Hc Hj Hpc) as Hquiet.
  destruct (proj1 (gate_facts s j O Hj) c Hc) as [Hgate _].
  pose proof (strides_le (i - gate (waiter_info h c) j) _ (-1) (waiter_size A k listed c Hc)).
  rewrite Z.max_r in Hquiet by lia.
  apply (delivered_at_most T (proj1 (increment_facts A k listed j Hj)) s _ (proj1 O)) in Hquiet as [? _]; lia.
Qed.

(** A mark finds no more counts than it may, and nor is there more on the way to it. *)
Lemma backlog_fits s c n : orderly T C s -> active T c = true -> marked (op_of T c n) = Some k -> pc s c <= n ->
  total T C s k - waited T C k c n <= if is_reset (op_of T c n) then 0 else capacity T k.
Proof.
  intros O Hc; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & Hr & Hop); rewrite Hop; intros Hk Hpc.
  destruct (mark_is_listed A c i k Hc Hi Hk) as (_ & Hwaiter & x & Hx & Hitem).
  destruct (counter_checked _ _ A k listed) as (_ & _ & H).
  apply (first_below_none _ _ (H c Hwaiter)), unless_none, Z.leb_le in Hx; clear H; rewrite Hitem in Hx.
  pose proof (pc_nonneg T s c (proj1 O)); pose proof (total_before s c i r O Hwaiter Hi).
  destruct (waited_next A k listed c Hwaiter i) as [Hnext _]; rewrite op_of_first in Hnext by assumption.
  unfold taken in Hnext; rewrite (proj2 (is_counter_eq _ _) Hk) in Hnext.
  rewrite (tally_at_mark A k listed c Hwaiter i Hi Hk) in Hx; rewrite (waited_shift A k listed c Hwaiter); lia.
Qed.

Lemma total_after s c n r : balanced T C s -> In c (waiters h) -> n + r * size T c < pc s c ->
  waited_through T C k h c n + r * rate h <= total T C s k.
Proof.
  intros B Hc Hn; pose proof (waited_through_le A k listed c Hc n); destruct (B k c listed Hc).
  pose proof (waited_monotone A k listed c Hc (n + 1 + r * size T c) (pc s c)) as Hmore.
  rewrite (waited_shift A k listed c Hc) in Hmore; lia.
Qed.

(** * The rules for facts *)

Section Rules.
Variables (s : state) (c : client) (n r : Z) (e : event).
Hypotheses (polling : In c (waiters h)) (Hr : 0 <= r).

Lemma by_tightness_sound x cut : reachable T s -> balanced T C s -> tight_complete T C s ->
  by_tightness T C c n e x cut k = true -> n + r * size T c < pc s c -> holds T s (shift T r e).
Proof.
  intros R B Htight [H Himplies]%andb_prop Hpc%(total_after s c n r B polling); split_ands.
  pose proof (increments_exist A k listed).
  apply (implies_sound T C s _ _ R Himplies); clear Himplies; rewrite numbered_shift by assumption.
  apply (Htight k (cut + r * N)); rewrite ?(counted_shift A k listed), ?(carried_shift A k listed); auto; nia.
Qed.

Lemma by_turns_sound x : reachable T s -> balanced T C s ->
  by_turns T C c n e x k = true -> n + r * size T c < pc s c -> holds T s (shift T r e).
Proof.
  intros R B [[[[Hone Hx%Z.leb_le]%andb_prop Hlast%Z.ltb_lt]%andb_prop Hcut%Z.leb_le]%andb_prop Himplies]%andb_prop
    Hpc%(total_after s c n r B polling).
  pose proof (increments_exist A k listed) as HN; apply (implies_sound T C s _ _ R Himplies); clear Himplies.
  set (i := numbered T (increments h) x) in *; set (turn := if one_lane h then i else _).
  destruct (holds_dec T s (shift T r turn)) as [|Hnot]; [assumption|].
  enough (H : holds T s (shift T r i)).
  { subst turn; destruct one_lane; [assumption | apply holds_passed_in, H]. }
  unfold i; rewrite numbered_shift by assumption.
  apply (squeezed A k listed s (x + 1 + r * N)); rewrite ?(counted_shift A k listed); try nia; [assumption|].
  intros y Hy; replace y with (y - r * N + r * N) by ring; rewrite <- numbered_shift by assumption.
  destruct (turns_rise A k listed x (y - r * N) Hone) as [Hwho _]; [lia|].
  destruct (turns_rise A k listed (x + 1) (y - r * N) Hone) as [_ Hlater]; [lia|].
  fold i in Hwho; subst turn; destruct (one_lane h) eqn:Hlane.
  - assert (Hall : forall z, let e := numbered T (increments h) z in stage_of e = Arrived /\ dest e = fst k /\
      is_ordered (op_of T (who e) (instance e)) = true /\ goes_to (op_of T (who e) (instance e)) (dest e) = true).
    { intros z; pose proof (Z.mod_pos_bound z _ HN) as Hz; cbn; rewrite op_of_shift.
      destruct (sequence_facts A k listed _ Hz) as (_ & _ & _ & [Hstage ?]%(fun H => H Hlane)).
      destruct (increment_facts A k listed _ Hz) as [[_ _ ? Hk _] _]; unfold counter_of in Hk; rewrite Hstage in Hk.
      destruct counts; [injection Hk as Hk | discriminate]; apply (f_equal fst) in Hk; auto. }
    destruct (Hall x) as (Hstage & Hdest & Hordered & Hto), (Hall (y - r * N)) as (Hstage' & Hdest' & Hordered' & _).
    fold i in Hstage, Hdest, Hordered, Hto; set (later := numbered T (increments h) (y - r * N)) in *.
    destruct (progress_bounds T s (shift T r later) R) as [[Hsome|]%Z.lt_eq_cases _]; [|auto]; elim Hnot.
    apply (same_lane_sound T s (who later) (instance later) (dest later) i r r R); [| | lia |].
    + unfold same_lane, stays_behind; rewrite Hordered', Hwho, Hdest', <- Hdest, Hordered, Hstage.
      clear - Hlast Hlater; cbn [height]; lia.
    + now rewrite Hwho, Hdest', <- Hdest.
    + unfold progress in Hsome; cbn [shift stage_of] in Hsome; now rewrite Hstage' in Hsome.
  - apply not_begun; [assumption|]; rewrite holds_passed_in in Hnot; cbn [shift who instance]; rewrite Hwho; lia.
Qed.

Lemma held_back_sound i q : orderly T C s -> increments_counter T k i ->
  held_back T C e (shift T q i) = true -> ~ holds T s (shift T r e) -> @quiet_from T i s (q + r).
Proof.
  clear listed polling Hr; intros O Hreal%increment_position H Hnot q' Hq'; pose proof (proj1 O) as R.
  assert (r * size T (who i) <= (q' - q) * size T (who i)) by (apply Z.mul_le_mono_nonneg_r; lia).
  apply orb_prop in H as [[Hstage Hbehind]%andb_prop | Hfollows].
  - destruct (progress_bounds T s (shift T q' i) R) as [[Hsome|]%Z.lt_eq_cases _]; [|auto].
    elim Hnot; apply (behind_sound T C s _ _ _ _ r (q' - q) R Hbehind); [assumption|].
    unfold progress in Hsome; cbn in *; destruct (stage_of i); try discriminate.
    now replace (_ + _ + _) with (instance i + q' * size T (who i)) by ring.
  - apply not_begun; [assumption|]; apply Z.nle_gt; intros Hbegun; apply Hnot.
    apply (follows_sound _ _ _ _ _ O Hfollows), holds_begun_in; clear Hfollows; cbn in *; lia.
Qed.

Lemma by_counting_sound blocked count : orderly T C s -> balanced T C s ->
  by_counting T C c n e blocked k = true -> pc s c = n + r * size T c ->
  does (op_of T c n) = Local (Waits k count) -> count <= unwaited s c k -> holds T s (shift T r e).
Proof.
  intros O B H%Z.ltb_lt Hpc (Hmark & Htaken & _)%wait_marks Hready.
  destruct (holds_dec T s (shift T r e)) as [|Hnot]; [assumption | exfalso].
  destruct (B k c listed polling) as [Hbalance _]; rewrite Hpc, (waited_shift A k listed c polling) in Hbalance.
  rewrite (waited_at_mark A k listed c polling n Hmark), (proj1 (waited_next A k listed c polling n)) in H.
  match type of H with ?most < _ => enough (total T C s k <= most + r * rate h) by lia end.
  clear H Hbalance; apply (total_at_most A k listed); intros j Hj i; cbv zeta; fold i.
  destruct (increment_facts A k listed j Hj) as [Hreal _]; fold i in Hreal.
  set (rounds := rounds_without _ _ _ _ _ _ _ _ _).
  assert (Hquiet : 0 <= rounds /\ @quiet_from T i s (rounds + r)).
  { pose proof (conj (Z.le_max_l 0 (strides (n - gate (waiter_info h c) j) (size T c)))
                     (quiet_by_gate s c n r j O polling Hj (Z.eq_le_incl _ _ Hpc))).
    subst rounds; unfold rounds_without; destruct (blocked j) as [q|]; [|assumption].
    destruct (_ && _) eqn:E; [|assumption]; apply andb_prop in E as [[? _]%below_spec Hheld].
    eauto using held_back_sound. }
  destruct Hquiet as [? Hquiet].
  destruct (delivered_at_most T Hreal s (rounds + r) (proj1 O)) as [? Hless]; [lia | assumption|].
  destruct (_ && _) eqn:E; [|clear E; lia]; apply andb_prop in E as [?%Z.ltb_lt Himplies].
  specialize (Hless r ltac:(lia) (fun H => Hnot (implies_sound T C s _ _ (proj1 O) Himplies r H))); lia.
Qed.

End Rules.
End Counter.

(** * The invariants hold at first, and are kept *)

Lemma balanced_initial : balanced T C (initial T).
Proof.
  intros k c Hk Hc; rewrite (total_initial k); cbn [initial pc unwaited].
  rewrite (waited_zero A k Hk c Hc); destruct (counter_facts A k Hk); lia.
Qed.

Lemma tight_initial : tight_complete T C (initial T).
Proof.
  intros k cut x h Hk Hcut _; apply (squeezed A k Hk); [apply leads_here | assumption|]; intros y _.
  apply Z.le_antisymm; apply (progress_bounds T (initial T)), leads_here.
Qed.

Lemma reset_finds_nothing s c k : orderly T C s -> balanced T C s -> active T c = true ->
  does (op_of T c (pc s c)) = Local (Resets k) -> unwaited s c k = 0.
Proof.
  intros O B Hc Hop.
  assert (Hmark : marked (op_of T c (pc s c)) = Some k) by (unfold marked, needs_of; now rewrite Hop).
  destruct (poller_listed A c _ k Hc Hmark) as [Hk Hwaiter]; destruct (B k c Hk Hwaiter).
  pose proof (backlog_fits k Hk s c _ O Hc Hmark (Z.le_refl _)) as Hfits.
  unfold is_reset, needs_of in Hfits; rewrite Hop in Hfits; lia.
Qed.

Lemma count_up_spec u counter c k :
  count_up u counter c k = u c k + (if is_counter counter k then 1 else 0).
Proof.
  clear A; destruct counter as [k'|]; cbn; [destruct (same_spec k k'), (same_spec k' k)|]; congruence || lia.
Qed.

Lemma balanced_step s a s' : orderly T C s -> balanced T C s -> step T s a = Some s' -> balanced T C s'.
Proof.
  intros O B H k c Hk Hc; rewrite (total_step A k Hk s a s' (proj1 O) H).
  destruct (B k c Hk Hc) as [Hbalance Hnonneg].
  destruct (waited_next A k Hk c Hc (pc s c)) as [Hnext _]; unfold taken, marked, count_of, needs_of in Hnext.
  step_cases H; cbn [raised moved is_counter counter_of stage_of who instance dest];
    rewrite ?count_up_spec.
  - apply andb_prop in Hguard as [Hactive Hready].
    pose proof (fun k => reset_finds_nothing s ac k O B Hactive) as Hreset; clear Hactive.
    unfold set; destruct (Z.eqb_spec c ac) as [->|Hother]; [|clear Hready; lia].
    rewrite Hnext; clear Hnext; rewrite Hdoes in *.
    destruct aneeds as [|k' count|k'| | |]; cbn [spend is_counter]; try (clear Hready; lia);
      unfold set_place; destruct (same_spec k k'), (same_spec k' k); try congruence; subst; cbn in Hready; try lia.
    specialize (Hreset _ eq_refl); lia.
  - clear Hguard; destruct (am =? 0); [updates|]; try lia; rewrite Hdoes in Hnext; cbn in Hnext; lia.
  - assert (Hquota : sent s ac (pc s ac) < quota T s ac (pc s ac)) by (split_ands; now apply Z.ltb_lt).
    destruct (reachable_quota T s ac (pc s ac) (proj1 O)) as (_ & ? & _); clear Hguard.
    destruct (_ =? quota _ _ _ _); [updates|]; try lia.
    unfold quota in Hquota; destruct does; cbn in Hnext; lia.
  - replace (fetches _) with true by now split_ands.
    clear Hguard Hnext; destruct is_counter; lia.
  - clear Hguard Hnext; destruct is_counter; lia.
  - clear Hguard Hnext; lia.
Qed.

Lemma tight_step s a s' : orderly T C s -> balanced T C s -> tight_complete T C s ->
  step T s a = Some s' -> tight_complete T C s'.
Proof.
  intros O B Hbefore H k cut x h Hk Hcut Htight Htotal Hx; pose proof (proj1 O) as R; subst h.
  destruct (Z.le_gt_cases (counted T k (counter_info C k) cut) (total T C s k)) as [|Hshort].
  { now apply (holds_stable T s s' _ R (leads_step _ _ _ _ H)), (Hbefore k cut). }
  pose proof (leads_on T _ _ _ _ R H) as R'; apply (squeezed A k Hk s' cut); auto; intros y Hy.
  assert (Hpc : pc s' = pc s).
  { pose proof (total_step A k Hk s a s' R H) as Hstep; revert Hstep Htotal.
    generalize (total T C s' k); step_cases H; try reflexivity; clear Hguard; cbn; lia. }
  apply not_begun; [assumption|]; rewrite Hpc; apply Z.nle_gt; apply (levels_rise A k Hk) in Hy.
  destruct (split_round y _ (increments_exist A k Hk)) as (j & q & -> & Hj).
  rewrite (carried_shift A k Hk), (carried_first k _ j Hj) in Hy; rewrite numbered_round by assumption.
  destruct (gate_facts k Hk s j O Hj) as [Hgate (c & Hc & Hlevel)].
  intros Hreached%(Hgate c Hc)%(total_after k Hk s c _ q B Hc); lia.
Qed.

(** * No count overflows *)

(** A client has waited for the same amount as it will have at its next wait. *)
Lemma next_wait k c : counter_listed C k = true -> In c (waiters (counter_info C k)) ->
  forall ahead n count, does (op_of T c (n + Z.of_nat ahead)) = Local (Waits k count) ->
  exists m count, n <= m /\ does (op_of T c m) = Local (Waits k count) /\ waited T C k c m = waited T C k c n.
Proof.
  intros Hk Hc; induction ahead as [|ahead IH]; intros n count Hop.
  { rewrite Z.add_0_r in Hop; now exists n, count. }
  destruct (IH (n + 1) count) as (m & count' & Hm & Hwait & E); [rewrite <- Hop; do 2 f_equal; lia|].
  destruct (waited_next A k Hk c Hc n) as [Hnext _]; unfold taken, marked, count_of, needs_of in Hnext.
  destruct (does (op_of T c n)) as [| |[|k' here|k'| | |]] eqn:Hhere; cbn [is_counter] in Hnext;
    try destruct (same_spec k' k) as [->|]; try (now exists n, here);
    exists m, count'; (split; [lia | split; [assumption | lia]]).
Qed.

Lemma within_capacity s c k : orderly T C s -> balanced T C s -> waiter T c k -> unwaited s c k <= capacity T k.
Proof.
  intros O B (Hc & n & count & Hop).
  destruct (poller_listed A c n k Hc (proj1 (wait_marks _ _ _ Hop))) as [Hk Hwaiter].
  destruct (recurs T c n (pc s c) Hc) as [ahead Hagain]; rewrite <- Hagain in Hop.
  destruct (next_wait k c Hk Hwaiter _ _ _ Hop) as (m & ? & Hm & (Hmark & _ & _ & Hwait)%wait_marks & Hsame).
  pose proof (backlog_fits k Hk s c m O Hc Hmark Hm) as Hfits; rewrite Hwait in Hfits.
  destruct (B k c Hk Hwaiter); lia.
Qed.

End Counting.

(** What the hints about a counter are worth: its increments, and what each waiter has waited for. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted.

Lemma is_counter_eq counter k : is_counter counter k = true <-> counter = Some k.
Proof. destruct counter; cbn; [rewrite same_eq|]; intuition congruence. Qed.

(** What an operation takes from the counter [k]. *)
Definition taken (k : place) (o : op) : Z := if is_counter (marked o) k then count_of o else 0.

Lemma wait_marks o k count : does o = Local (Waits k count) ->
  marked o = Some k /\ taken k o = count /\ count_of o = count /\ is_reset o = false.
Proof.
  unfold taken, marked, count_of, is_reset, needs_of; intros ->; now rewrite (proj2 (is_counter_eq _ _)).
Qed.

Record increments_counter (T : table) (k : place) (e : event) : Prop := {
  increment_active : active T (who e) = true;
  increment_position : 0 <= instance e < size T (who e);
  increment_target : goes_to (op_of T (who e) (instance e)) (dest e) = true;
  increment_counter : counter_of T e = Some k;
  increment_weight : 0 < weight T e }.

(** All that [c] waits for on the counter before its instance [n]. *)
Definition waited (T : table) (C : certificate) (k : place) (c : client) (n : Z) : Z :=
  n / size T c * rate (counter_info C k) + sum_below (n mod size T c) (fun i => taken k (program T c i)).

Section Tallies.
Context {T : table} {C : certificate} (A : accepted T C).

Lemma mark_is_listed c i k : active T c = true -> 0 <= i < size T c -> marked (program T c i) = Some k ->
  let h := counter_info C k in let all := marks (waiter_info h c) in
  counter_listed C k = true /\ In c (waiters h) /\ exists x, 0 <= x < items all /\ item all x = i.
Proof.
  intros Hc Hi Hk; destruct (andb_prop _ _ (counts_checked _ _ A c i Hc Hi)) as [H _].
  unfold mark_listed in H; rewrite Hk in H.
  apply andb_prop in H as [[? ?%existsb_eqb]%andb_prop [?%below_spec ?%Z.eqb_eq]%andb_prop]; cbv zeta; eauto.
Qed.

Lemma poller_listed c n k : active T c = true -> marked (op_of T c n) = Some k ->
  counter_listed C k = true /\ In c (waiters (counter_info C k)).
Proof.
  intros Hc; destruct (in_rounds T c n Hc) as (i & r & _ & Hi & _ & ->).
  now intros (? & ? & _)%(mark_is_listed c i k Hc Hi).
Qed.

Variable k : place.
Hypothesis listed : counter_listed C k = true.
Notation h := (counter_info C k).
Notation N := (items (increments h)).

(** * Increments *)

Lemma counter_facts :
  0 <= start T k /\ 0 < N /\ earlier_counts h 0 = 0 /\ earlier_counts h N = rate h /\
  (forall j, 0 <= j < N -> increment_real T C k h j = true /\ in_sequence T C h j = true) /\
  forall c, In c (waiters h) -> waiter_real T C k h c = true.
Proof.
  destruct (counter_checked _ _ A k listed) as [H _]; unfold counter_real in H; split_ands.
  do 4 (split; [lia|]); split; [eauto using all_below_spec | now apply forallb_forall].
Qed.

Lemma increments_exist : 0 < N.
Proof. apply counter_facts. Qed.

Lemma increment_facts j : 0 <= j < N -> let e := item (increments h) j in
  increments_counter T k e /\ increment_slot C e = j /\
  earlier_counts h (j + 1) = earlier_counts h j + weight T e.
Proof.
  intros [H _]%counter_facts; unfold increment_real in H; split_ands.
  split; [split|]; auto; [now apply below_spec | now apply (sends_to_sound T C) | now apply is_counter_eq | lia ..].
Qed.

Lemma earlier_counts_sum x : 0 <= x <= N ->
  sum_below x (fun j => weight T (item (increments h) j)) = earlier_counts h x.
Proof.
  sum_induction x; intros Hx; [replace x with 0 by lia; symmetry; apply counter_facts|].
  destruct (increment_facts x) as (_ & _ & ->); lia.
Qed.

Lemma weights_sum : sum_below N (fun j => weight T (item (increments h) j)) = rate h.
Proof. pose proof increments_exist; rewrite earlier_counts_sum by lia; apply counter_facts. Qed.

Lemma carried_shift f x q : carried h f (x + q * N) = carried h f x + q * rate h.
Proof. pose proof increments_exist; unfold carried; rewrite Z_mod_plus_full, Z.div_add; lia. Qed.

Lemma carried_first f j : 0 <= j < N -> carried h f j = f j.
Proof. clear A listed; intros; unfold carried; rewrite Z.mod_small, Z.div_small; lia. Qed.

Lemma counted_shift x q : counted T k h (x + q * N) = counted T k h x + q * rate h.
Proof. unfold counted; rewrite carried_shift; lia. Qed.

Lemma sequence_facts j : 0 <= j < N ->
  let e := item (increments h) j in let before := item (increments h) (Z.max 0 (j - 1)) in
  rank_of C before <= rank_of C e /\ level h j <= carried h (level h) (j + 1) /\
  (one_sender h = true -> who e = who (item (increments h) 0) /\ instance before <= instance e) /\
  (one_lane h = true -> stage_of e = Arrived /\ is_ordered (op_of T (who e) (instance e)) = true).
Proof.
  intros [_ H]%counter_facts; unfold in_sequence in H; split_ands; cbv zeta.
  do 3 (split; [lia|]); intros E; rewrite E in *; now destruct stage_of.
Qed.

Lemma levels_rise x y : x <= y -> carried h (level h) x <= carried h (level h) y.
Proof.
  apply (rises_by_rounds _ N (rate h) increments_exist (carried_shift _)); intros j Hj.
  rewrite (carried_first _ j Hj); now apply sequence_facts.
Qed.

Lemma ranks_rise j j' : 0 <= j <= j' -> j' < N ->
  rank_of C (item (increments h) j) <= rank_of C (item (increments h) j').
Proof.
  intros Hj Hj'; apply (rises (fun j => rank_of C (item (increments h) j))); [lia|]; intros z Hz.
  destruct (sequence_facts (z + 1)) as [H _]; [lia|]; now replace (Z.max 0 _) with z in H by lia.
Qed.

Lemma turns_rise x y : one_sender h = true -> x <= y ->
  let e := numbered T (increments h) x in let e' := numbered T (increments h) y in
  who e' = who e /\ instance e <= instance e'.
Proof.
  intros Hone; pose proof increments_exist as HN; set (c := who (item (increments h) 0)).
  assert (Hwho : forall x, who (numbered T (increments h) x) = c).
  { intros z; now apply (sequence_facts _ (Z.mod_pos_bound z _ HN)). }
  intros Hxy; split; [now rewrite !Hwho|]; revert x y Hxy.
  apply (rises_by_rounds (fun x => instance (numbered T (increments h) x)) N (size T c) HN).
  { intros x q; rewrite <- numbered_shift, <- (Hwho x); auto. }
  intros j Hj; pose proof (fun j Hj => numbered_round T (increments h) j 0 Hj) as E.
  setoid_rewrite Z.add_0_r in E; setoid_rewrite shift_zero in E; rewrite (E j Hj).
  destruct (Z.eq_dec (j + 1) N) as [Hlast|].
  - replace (j + 1) with (0 + 1 * N) by lia; rewrite numbered_round by lia; cbn [shift instance]; fold c.
    destruct (increment_facts j Hj) as [?%increment_position _], (increment_facts 0) as [?%increment_position _]; [lia|].
    specialize (Hwho j); rewrite (E j Hj) in Hwho; rewrite Hwho in *; lia.
  - rewrite E by lia; destruct (sequence_facts (j + 1)) as (_ & _ & [_ H]%(fun H => H Hone) & _); [lia|].
    now replace (Z.max 0 _) with j in H by lia.
Qed.

(** * Waiters *)

Variable c : client.
Hypothesis polling : In c (waiters h).
Notation all := (marks (waiter_info h c)).
Notation taken_before n := (sum_below n (fun i => taken k (program T c i))).

Lemma waiter_facts : active T c = true /\ 0 < items all /\ tally C c (item all (items all - 1)) = rate h /\
  forall x, 0 <= x < items all -> let i := item all x in
    0 <= i < size T c /\ 0 <= taken k (program T c i) /\ (0 < x -> item all (x - 1) < i) /\
    tally C c i = (if x =? 0 then 0 else tally C c (item all (x - 1))) + taken k (program T c i).
Proof.
  apply counter_facts in polling as [[[? ?%Z.ltb_lt]%andb_prop Hmarks]%andb_prop ?%Z.eqb_eq]%andb_prop.
  do 3 (split; [assumption|]); intros x Hx%(all_below_spec _ _ Hmarks); unfold mark_real, below in Hx.
  apply andb_prop in Hx as [[[[? Hk]%andb_prop ?]%andb_prop ?]%andb_prop ?%Z.eqb_eq].
  unfold taken; cbv zeta; rewrite Hk; repeat split; trivial; clear Hmarks; lia.
Qed.

Lemma waiter_size : 0 < size T c.
Proof. apply active_size, waiter_facts. Qed.

Lemma taken_at_marks i : 0 <= i < size T c ->
  taken k (program T c i) = 0 \/ exists x, 0 <= x < items all /\ item all x = i.
Proof.
  intros Hi; unfold taken; destruct is_counter eqn:Hk; [right | now left].
  apply mark_is_listed; [apply waiter_facts | assumption | now apply is_counter_eq].
Qed.

(** Nothing is taken between the marks before [x] and those from [x] on. *)
Lemma between_marks x i j : 0 <= x <= items all -> 0 <= i <= j -> j <= size T c ->
  (0 < x -> item all (x - 1) < i) -> (x < items all -> j <= item all x) -> taken_before j = taken_before i.
Proof.
  intros Hx Hij Hj Hbefore Hafter.
  assert (Hrise : forall y z, 0 <= y <= z -> z < items all -> item all y <= item all z).
  { intros y z Hy Hz; apply rises; [lia|]; intros w Hw; destruct waiter_facts as (_ & _ & _ & H).
    destruct (H (w + 1)) as (_ & _ & Hlt & _); [lia|]; rewrite Z.add_simpl_r in Hlt; lia. }
  apply (stepwise (fun i j => taken_before j = taken_before i)); [lia | reflexivity|]; intros z Hz <-.
  rewrite sum_next by lia; destruct (taken_at_marks z) as [|(y & Hy & <-)]; [lia ..|].
  pose proof (Hrise y (x - 1)); pose proof (Hrise x y); lia.
Qed.

Lemma tally_sum x : 0 <= x < items all -> tally C c (item all x) = taken_before (item all x + 1).
Proof.
  destruct waiter_facts as (_ & _ & _ & H); intros [Hlow Hhigh]; revert Hhigh; pattern x.
  apply Zlt_0_ind; [clear x Hlow | assumption]; intros x IH Hlow Hhigh.
  destruct (H x) as (Hi & _ & Hlt & ->); [lia|]; rewrite sum_next by lia; f_equal.
  destruct (Z.eqb_spec x 0) as [->|].
  - rewrite (between_marks 0 0 (item all 0)), sum_empty; lia.
  - destruct (H (x - 1)) as [? _]; [lia|]; rewrite IH by lia; symmetry; apply (between_marks x); lia.
Qed.

Lemma waited_round i r : 0 <= i <= size T c -> waited T C k c (i + r * size T c) = r * rate h + taken_before i.
Proof.
  intros Hi; pose proof waiter_size; unfold waited; destruct (Z.eq_dec i (size T c)) as [->|].
  - replace (size T c + r * size T c) with (0 + (r + 1) * size T c) by ring.
    destruct waiter_facts as (_ & Hmarks & Hrate & Hall); destruct (Hall (items all - 1)) as [? _]; [lia|].
    rewrite div_round, mod_round, sum_empty, (between_marks (items all) (item all (items all - 1) + 1)),
      <- tally_sum; lia.
  - rewrite div_round, mod_round; lia.
Qed.

Lemma waited_zero : waited T C k c 0 = 0.
Proof. pose proof waiter_size; apply (waited_round 0 0); lia. Qed.

Lemma waited_shift n r : waited T C k c (n + r * size T c) = waited T C k c n + r * rate h.
Proof. pose proof waiter_size; unfold waited; rewrite Z_mod_plus_full, Z.div_add; lia. Qed.

Lemma waited_next n :
  waited T C k c (n + 1) = waited T C k c n + taken k (op_of T c n) /\ 0 <= taken k (op_of T c n).
Proof.
  destruct waiter_facts as (Hc & _ & _ & Hmarks); destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->).
  rewrite Z.add_shuffle0, !waited_round, sum_next by lia; split; [lia|].
  destruct (taken_at_marks i Hi) as [|(x & Hx & <-)]; [lia | now apply Hmarks].
Qed.

Lemma waited_monotone n m : n <= m -> waited T C k c n <= waited T C k c m.
Proof. intros; apply rises; [assumption|]; intros z _; destruct (waited_next z); lia. Qed.

Lemma waited_at_mark n : marked (op_of T c n) = Some k -> waited_through T C k h c n = waited T C k c (n + 1).
Proof.
  destruct waiter_facts as (Hc & _); unfold waited_through.
  destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->); intros Hk.
  rewrite (proj2 (is_counter_eq _ _) Hk), div_round, mod_round, Z.add_shuffle0, waited_round by lia.
  destruct (mark_is_listed c i k Hc Hi Hk) as (_ & _ & x & Hx & <-); now rewrite tally_sum.
Qed.

Lemma tally_at_mark i : 0 <= i < size T c -> marked (program T c i) = Some k -> tally C c i = waited T C k c (i + 1).
Proof.
  intros Hi; rewrite <- op_of_first by assumption; intros Hk; rewrite <- (waited_at_mark i Hk).
  unfold waited_through; now rewrite (proj2 (is_counter_eq _ _) Hk), Z.div_small, Z.mod_small.
Qed.

Lemma waited_through_le n : waited_through T C k h c n <= waited T C k c (n + 1).
Proof.
  destruct (is_counter (marked (op_of T c n)) k) eqn:E; [now rewrite waited_at_mark by now apply is_counter_eq|].
  unfold waited_through; rewrite E; destruct (split_round n _ waiter_size) as (i & r & -> & Hi).
  rewrite div_round, <- (waited_monotone (0 + r * size T c)), waited_shift, waited_zero; lia.
Qed.

End Tallies.

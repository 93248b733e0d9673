(** On any table that loses no count, a counter holds at least what the instances before a cut have
    delivered to it, less what its waiter has claimed. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Tallies Totals Counting.

Definition sum_over (l : list Z) (f : Z -> Z) : Z := fold_right (fun x sum => f x + sum) 0 l.

Lemma sum_over_ext l f g : (forall x, In x l -> f x = g x) -> sum_over l f = sum_over l g.
Proof. induction l; cbn; intros H; [reflexivity | f_equal; auto]. Qed.

Lemma sum_over_le l f g : (forall x, In x l -> f x <= g x) -> sum_over l f <= sum_over l g.
Proof. induction l; cbn; intros H; [reflexivity | apply Z.add_le_mono; auto]. Qed.

Lemma sum_over_bump l f g i more : 0 <= more -> NoDup l -> (forall x, x <> i -> g x = f x) ->
  g i <= f i + more -> sum_over l g <= sum_over l f + more.
Proof.
  intros Hmore N H Hi; induction N as [|x l Hx _ IH]; [cbn; lia|].
  change (g x + sum_over l g <= f x + sum_over l f + more); destruct (Z.eq_dec x i) as [->|].
  - rewrite (sum_over_ext l g f); [lia | intros; apply H; congruence].
  - rewrite H; lia.
Qed.

Lemma sum_bump n f g i more : 0 <= more -> (forall x, x <> i -> g x = f x) ->
  g i <= f i + more -> sum_below n g <= sum_below n f + more.
Proof.
  intros Hmore H Hi; assert (0 <= i < n \/ ~ 0 <= i < n) as [|] by lia.
  - rewrite (sum_change n f g i); auto; lia.
  - rewrite (sum_ext n g f); [lia | intros; apply H; lia].
Qed.

Lemma sum_periodic f size n r : (forall m, f (m + size) = f m) -> 0 <= size -> 0 <= n -> 0 <= r ->
  sum_below (n + r * size) f = sum_below n f + r * sum_below size f.
Proof.
  intros H Hsize Hn; assert (Hone : forall m, 0 <= m -> sum_below (m + size) f = sum_below m f + sum_below size f).
  { apply natlike_ind; [now rewrite (sum_empty 0)|]; intros m Hm IH.
    unfold Z.succ; rewrite Z.add_shuffle0, !sum_next, IH, H; lia. }
  revert r; apply natlike_ind; [now rewrite !Z.add_0_r|]; intros r Hr IH.
  rewrite Z.mul_succ_l, Z.add_assoc, Hone, IH; nia.
Qed.

Section Supply.
Variables (T : table) (k : place).

(** Sums of some [amount] of each increment of the counter. *)
Definition share (amount : event -> Z) (e : event) : Z := if is_counter (counter_of T e) k then amount e else 0.

Definition of_instance (amount : event -> Z) (c : client) (n : Z) : Z :=
  sum_over (targets (op_of T c n)) (fun d => share amount (Event Arrived c n d) + share amount (Event Fetched c n d)).

Definition before_cut (amount : event -> Z) (cut : client -> Z) : Z :=
  sum_below (clients T) (fun c => sum_below (cut c) (of_instance amount c)).

Definition claims (c : client) (n : Z) : Z := sum_below n (fun m => taken k (op_of T c m)).

Lemma before_cut_le f g cut :
  (forall e, 0 <= who e < clients T -> 0 <= instance e < cut (who e) -> counter_of T e = Some k ->
   goes_to (op_of T (who e) (instance e)) (dest e) = true -> f e <= g e) -> before_cut f cut <= before_cut g cut.
Proof.
  intros H; apply sum_le; intros c Hc; apply sum_le; intros n Hn; apply sum_over_le; intros d Hd%goes_to_in.
  apply Z.add_le_mono; unfold share; (destruct is_counter eqn:E; [apply is_counter_eq in E; now apply H | reflexivity]).
Qed.

Lemma before_cut_nothing cut : before_cut (fun _ => 0) cut = 0.
Proof.
  unfold before_cut; rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [lia|]; intros c _.
  rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [lia|]; intros n _; unfold of_instance, share, sum_over.
  induction targets as [|d l IH]; [reflexivity|]; cbn [fold_right]; rewrite IH; now do 2 destruct is_counter.
Qed.

Lemma before_cut_bump f g cut e more : 0 <= more -> NoDup (targets (op_of T (who e) (instance e))) ->
  (forall e', e' <> e -> share g e' = share f e') -> share g e = share f e + more ->
  before_cut g cut <= before_cut f cut + more.
Proof.
  destruct e as [stage c n d]; cbn [who instance]; intros Hmore N H Hmoved.
  apply (sum_bump _ _ _ c _ Hmore).
  { intros c' ?; apply sum_ext; intros; apply sum_over_ext; intros; rewrite !H; congruence. }
  apply (sum_bump _ _ _ n _ Hmore); [intros; apply sum_over_ext; intros; rewrite !H; congruence|].
  apply (sum_over_bump _ _ _ d _ Hmore N); [intros; rewrite !H; congruence|].
  destruct stage; rewrite ?Hmoved, !H by congruence; lia.
Qed.

Hypothesis distinct_targets : forall c n, active T c = true -> NoDup (targets (op_of T c n)).
Hypothesis nothing_lost : forall s, reachable T s -> ~ violation T s LostCount.

Notation gain a := (if is_counter (raised T a) k then 1 else 0).

Lemma delivered_step s a s' cut : reachable T s -> step T s a = Some s' ->
  before_cut (progress T s') cut <= before_cut (progress T s) cut + gain a.
Proof.
  intros R H; unfold raised; destruct (moved a) as [e|] eqn:Hmoved.
  - destruct (progress_moved T _ _ _ _ H Hmoved) as [Hmore _]; pose proof (leads_on T _ _ _ _ R H) as R'.
    apply (before_cut_bump _ _ _ e); unfold share; [now destruct is_counter | | | destruct is_counter; lia].
    + apply distinct_targets, (sent_real T s' _ (instance e) R').
      pose proof (progress_bounds T s e R); pose proof (progress_bounds T s' e R'); lia.
    + intros e' Hother; destruct is_counter eqn:E; [apply is_counter_eq in E | reflexivity].
      apply (progress_unmoved T s a s' e' k H E); congruence.
  - rewrite Z.add_0_r; apply before_cut_le; intros e _ _ E _.
    apply Z.eq_le_incl, (progress_unmoved T s a s' e k H E); congruence.
Qed.

Lemma claimed_step s a s' c : reachable T s -> step T s a = Some s' ->
  unwaited s c k + claims c (pc s c) + gain a <= unwaited s' c k + claims c (pc s' c).
Proof.
  intros R H; pose proof (sum_next _ (fun m => taken k (op_of T c m)) (pc_nonneg T s c R)) as Hnext.
  fold (claims c (pc s c + 1)) (claims c (pc s c)) in Hnext; unfold taken, marked, count_of, needs_of in Hnext.
  step_cases H; cbn [raised moved is_counter counter_of stage_of who instance dest]; rewrite ?count_up_spec.
  - apply andb_prop in Hguard as [Hactive _]; unfold set; destruct (Z.eqb_spec c ac) as [->|]; [|lia].
    rewrite Hnext, Hdoes; clear Hnext; destruct aneeds as [|k' count|k'| | |]; cbn [spend is_counter]; try lia;
      unfold set_place; destruct (same_spec k k'), (same_spec k' k); try congruence; try subst k'; try lia.
    enough (~ 0 < unwaited s ac k) by lia; intros Hleft; apply (nothing_lost s R); now exists ac, k.
  - clear Hguard; destruct (am =? 0); [updates|]; try lia; rewrite Hdoes in Hnext; cbn [is_counter] in Hnext; lia.
  - assert (Hquota : sent s ac (pc s ac) < quota T s ac (pc s ac)) by (split_ands; now apply Z.ltb_lt).
    destruct (reachable_quota T s ac (pc s ac) R) as (_ & ? & _); clear Hguard.
    destruct (_ =? quota _ _ _ _); [updates|]; try lia.
    unfold quota in Hquota; destruct does; cbn [is_counter] in Hnext; lia.
  - replace (fetches _) with true by now split_ands.
    clear Hguard Hnext; destruct is_counter; lia.
  - clear Hguard Hnext; destruct is_counter; lia.
  - clear Hguard Hnext; lia.
Qed.

Theorem supply s c cut : reachable T s ->
  start T k + before_cut (progress T s) cut <= unwaited s c k + claims c (pc s c).
Proof.
  induction 1 as [|s a s' R IH H].
  - apply Z.add_le_mono_l; change (claims c _) with 0; rewrite <- (before_cut_nothing cut).
    apply before_cut_le; intros e _ _ _ _; apply (progress_bounds T (initial T)), leads_here.
  - pose proof (delivered_step s a s' cut R H); pose proof (claimed_step s a s' c R H); lia.
Qed.

End Supply.

(** What the checker's loops compute, and how instances fall into rounds. *)

From Tallyproof Require Import Machine Checker.Loops Checker.Staircase Soundness.Steps.

Lemma below_spec i n : below i n = true <-> 0 <= i < n.
Proof. unfold below; lia. Qed.

Lemma first_below_none {A} n (f : Z -> option A) :
  first_below n f = None -> forall i, 0 <= i < n -> f i = None.
Proof.
  assert (G : forall fuel j, first_from fuel j f = None ->
              forall i, j <= i < j + Z.of_nat fuel -> f i = None).
  { induction fuel as [|fuel IH]; cbn [first_from]; intros j H i Hi; [lia|].
    destruct (f j) eqn:Hj; [discriminate|].
    destruct (Z.eq_dec i j) as [->|]; [assumption | apply (IH _ H); lia]. }
  intros H i Hi; apply (G _ _ H); lia.
Qed.

Lemma all_below_spec n f : all_below n f = true -> forall i, 0 <= i < n -> f i = true.
Proof.
  assert (G : forall fuel j, all_from fuel j f = true ->
              forall i, j <= i < j + Z.of_nat fuel -> f i = true).
  { induction fuel as [|fuel IH]; cbn [all_from]; intros j H i Hi; [lia|].
    apply andb_prop in H as [Hj H].
    destruct (Z.eq_dec i j) as [->|]; [assumption | apply (IH _ H); lia]. }
  intros H i Hi; apply (G _ _ H); lia.
Qed.

Lemma all_below_false n f : all_below n f = false -> exists i, 0 <= i < n /\ f i = false.
Proof.
  assert (G : forall fuel j, all_from fuel j f = false -> exists i, j <= i < j + Z.of_nat fuel /\ f i = false).
  { induction fuel as [|fuel IH]; cbn [all_from]; intros j; [discriminate|].
    intros [H|(i & ? & ?)%IH]%andb_false_iff; [exists j | exists i]; (split; [lia | assumption]). }
  intros (i & ? & ?)%G; exists i; split; [lia | assumption].
Qed.

Lemma all_numbered_spec {A} (f : Z -> A -> bool) l x : forall i,
  all_numbered i f l = true -> In x l -> exists j, f j x = true.
Proof. induction l as [|y l IH]; [easy|]; intros i [? ?]%andb_prop [<-|]; eauto. Qed.

Lemma all_numbered_at {A} (f : Z -> A -> bool) l j : forall i,
  all_numbered i f l = true -> i <= j < i + Z.of_nat (length l) -> exists x, In x l /\ f j x = true.
Proof.
  induction l as [|y l IH]; cbn [all_numbered length In]; [lia|]; intros i [Hy Hl]%andb_prop Hj.
  destruct (Z.eq_dec i j) as [<-|]; [eauto|]; destruct (IH _ Hl) as (x & ? & ?); [lia | eauto].
Qed.

Lemma unless_none {A} ok (why : A) : unless ok why = None -> ok = true.
Proof. now destruct ok. Qed.

Lemma fold_empty {A} n f (a : A) : n <= 0 -> fold_below n f a = a.
Proof. intros; unfold fold_below; now replace (Z.to_nat n) with O by lia. Qed.

Lemma fold_next {A} n f (a : A) : 0 <= n -> fold_below (n + 1) f a = f (fold_below n f a) n.
Proof.
  assert (G : forall fuel j a, fold_from (S fuel) j f a = f (fold_from fuel j f a) (j + Z.of_nat fuel)).
  { induction fuel as [|fuel IH]; intros j b; [cbn; now rewrite Z.add_0_r|].
    change (fold_from (S (S fuel)) j f b) with (fold_from (S fuel) (j + 1) f (f b j)).
    rewrite IH; cbn [fold_from]; f_equal; lia. }
  intros; unfold fold_below; replace (Z.to_nat (n + 1)) with (S (Z.to_nat n)) by lia.
  rewrite G; f_equal; lia.
Qed.

(** * Sums *)

Lemma sum_empty n f : n <= 0 -> sum_below n f = 0.
Proof. apply fold_empty. Qed.

Lemma sum_next n f : 0 <= n -> sum_below (n + 1) f = sum_below n f + f n.
Proof. intros; unfold sum_below; now rewrite fold_next. Qed.

Lemma upward_induction (P : Z -> Prop) :
  (forall n, n <= 0 -> P n) -> (forall n, 0 <= n -> P n -> P (n + 1)) -> forall n, P n.
Proof.
  intros Hbase Hstep n; destruct (Z.le_ge_cases n 0); [auto|].
  apply natlike_ind; auto; apply Hbase; lia.
Qed.

Ltac sum_induction n :=
  induction n as [n Hn | n Hn IH] using upward_induction;
  [rewrite ?(sum_empty n) by assumption | rewrite ?sum_next by assumption].

Lemma sum_le n f g : (forall j, 0 <= j < n -> f j <= g j) -> sum_below n f <= sum_below n g.
Proof. sum_induction n; intros H; [lia|]; apply Z.add_le_mono; [apply IH; intros|]; apply H; lia. Qed.

Lemma sum_ext n f g : (forall j, 0 <= j < n -> f j = g j) -> sum_below n f = sum_below n g.
Proof. intros H; apply Z.le_antisymm; apply sum_le; intros j Hj; rewrite (H j Hj); lia. Qed.

Lemma sum_linear n f g r : sum_below n (fun j => f j + r * g j) = sum_below n f + r * sum_below n g.
Proof. sum_induction n; lia. Qed.

Lemma sum_const n v : sum_below n (fun _ => v) = Z.max 0 n * v.
Proof. sum_induction n; [rewrite Z.max_l | rewrite IH, !Z.max_r]; lia. Qed.

(** If one term is smaller by some amount, so is the sum. *)
Lemma sum_gap n f g i : (forall j, 0 <= j < n -> f j <= g j) -> 0 <= i < n ->
  sum_below n f + (g i - f i) <= sum_below n g.
Proof.
  sum_induction n; intros H Hi; [lia|].
  assert (H' : forall j, 0 <= j < n -> f j <= g j) by (intros; apply H; lia).
  pose proof (sum_le n f g H'); specialize (H n); specialize (IH H').
  destruct (Z.eq_dec i n) as [->|]; lia.
Qed.

Lemma sum_change n f g i : (forall j, 0 <= j < n -> j <> i -> g j = f j) -> 0 <= i < n ->
  sum_below n g = sum_below n f + (g i - f i).
Proof.
  sum_induction n; intros H Hi; [lia|]; destruct (Z.eq_dec i n) as [->|].
  - rewrite (sum_ext n g f); [lia | intros; apply H; lia].
  - rewrite IH, (H n); try lia; intros; apply H; lia.
Qed.

Lemma sum_zero_tail n m f : m <= n -> (forall j, m <= j -> f j = 0) -> sum_below n f = sum_below m f.
Proof.
  intros Hm H; revert Hm; induction n as [n Hn | n Hn IH] using upward_induction; intros Hm.
  - now rewrite !sum_empty by lia.
  - destruct (Z.eq_dec m (n + 1)) as [->|]; [reflexivity|]; rewrite sum_next, IH, H; lia.
Qed.

Lemma sum_prefix n m f : m <= n -> sum_below n (fun j => if j <? m then f j else 0) = sum_below m f.
Proof.
  intros Hm; rewrite (sum_zero_tail n m); [apply sum_ext | assumption |]; intros j ?; destruct (j <? m) eqn:?; lia.
Qed.

(** What holds from each number to the next holds over any distance. *)
Lemma stepwise (R : Z -> Z -> Prop) x y : x <= y -> R x x ->
  (forall z, x <= z < y -> R x z -> R x (z + 1)) -> R x y.
Proof.
  intros Hxy Hsame; pattern y; apply Z.le_ind with x; [now intros ? ? -> | easy | | assumption].
  intros z Hz IH H; apply H; [lia|]; apply IH; intros; apply H; [lia | assumption].
Qed.

Lemma rises (f : Z -> Z) x y : x <= y -> (forall z, x <= z < y -> f z <= f (z + 1)) -> f x <= f y.
Proof. intros Hxy H; apply (stepwise (fun x y => f x <= f y)); [lia ..|]; intros z Hz%H; lia. Qed.

(** * Rounding *)

Lemma split_round x n : 0 < n -> exists j q, x = j + q * n /\ 0 <= j < n.
Proof. intros; exists (x mod n), (x / n); Z.div_mod_to_equations; lia. Qed.

Lemma div_round j q n : 0 <= j < n -> (j + q * n) / n = q.
Proof. intros; rewrite Z.div_add, Z.div_small; lia. Qed.

Lemma mod_round j q n : 0 <= j < n -> (j + q * n) mod n = j.
Proof. intros; now rewrite Z_mod_plus_full, Z.mod_small. Qed.

(** A sequence that each round raises by [gain] never falls, if it does not in round 0. *)
Lemma rises_by_rounds (f : Z -> Z) n gain : 0 < n -> (forall x q, f (x + q * n) = f x + q * gain) ->
  (forall j, 0 <= j < n -> f j <= f (j + 1)) -> forall x y, x <= y -> f x <= f y.
Proof.
  intros Hn Hshift H x y Hxy; apply rises; [assumption|]; intros z _.
  destruct (split_round z n Hn) as (j & q & -> & Hj%H); rewrite Z.add_shuffle0, !Hshift; lia.
Qed.

Lemma strides_bounds distance stride : 0 < stride ->
  (strides distance stride - 1) * stride < distance <= strides distance stride * stride.
Proof.
  intros; unfold strides; destruct (_ && _) eqn:?; [lia|]; destruct (_ && (0 <? _)) eqn:?; [lia|].
  Z.div_mod_to_equations; lia.
Qed.

Lemma strides_le distance stride q : 0 < stride -> strides distance stride <= q <-> distance <= q * stride.
Proof. intros H; pose proof (strides_bounds distance stride H); nia. Qed.

Lemma strides_eq distance stride q :
  0 < stride -> (q - 1) * stride < distance <= q * stride -> strides distance stride = q.
Proof. intros H; pose proof (strides_bounds distance stride H); nia. Qed.

(** * Staircases *)

Lemma weight_added key weight x t : forall first stop,
  weight_below first stop x (add_weight first stop key weight t) =
  weight_below first stop x t + (if key <? x then weight else 0).
Proof.
  induction t as [|k w lower low IHlow high IHhigh]; intros first stop; cbn.
  - destruct (x <=? _); lia.
  - destruct (Z.eqb_spec key k) as [->|_]; [|destruct (Z.ltb_spec key ((first + stop) / 2))]; cbn;
      rewrite ?IHlow, ?IHhigh; generalize dependent ((first + stop) / 2); intros middle; intros;
      destruct (Z.leb_spec x middle), (k <? x); try destruct (Z.ltb_spec key x); lia.
Qed.

Lemma stair_added size edge weight x s : 0 <= x < size ->
  height_at size x (add_stair size edge weight s) = height_at size x s + weight * strides (x - edge) size.
Proof.
  intros Hx; unfold height_at; cbn; rewrite weight_added.
  destruct (split_round edge size) as (j & q & -> & Hj); [lia|]; rewrite div_round by assumption.
  destruct (_ <? x) eqn:E; [rewrite (strides_eq _ _ (1 - q)) | rewrite (strides_eq _ _ (- q))]; lia.
Qed.

Lemma stairs_added size x n add term :
  (forall s j, height_at size x (add s j) = height_at size x s + term j) ->
  height_at size x (fold_below n add level_ground) = sum_below n term.
Proof. intros H; sum_induction n; [now rewrite fold_empty | now rewrite fold_next, H, IH]. Qed.

(** * Rounds *)

Section Rounds.
Variable T : table.

Lemma active_spec c : active T c = true <-> 0 <= c < clients T /\ 0 < size T c.
Proof. unfold active; lia. Qed.

Lemma active_size c : active T c = true -> 0 < size T c.
Proof. now rewrite active_spec. Qed.

Lemma op_of_shift c n r : op_of T c (n + r * size T c) = op_of T c n.
Proof. unfold op_of; now rewrite Z_mod_plus_full. Qed.

Lemma op_of_first c i : 0 <= i < size T c -> op_of T c i = program T c i.
Proof. intros; unfold op_of; now rewrite Z.mod_small. Qed.

Lemma step_of_shift c n r : 0 < size T c -> step_of T c (n + r * size T c) = step_of T c n + r * period T.
Proof. intros; unfold step_of; rewrite Z_mod_plus_full, Z.div_add; lia. Qed.

Definition later_by (r : Z) (l : Z * Z) : Z * Z := (fst l + r * period T, snd l).

Lemma label_shift c n r w : 0 < size T c -> label T c (n + r * size T c) w = later_by r (label T c n w).
Proof.
  intros; unfold label, later_by; rewrite step_of_shift by assumption; destruct (snd w); cbn; f_equal; lia.
Qed.

Lemma expected_shift c n r x : 0 < size T c ->
  expected T c (n + r * size T c) x = later_by r (expected T c n x).
Proof. intros; unfold expected, later_by; rewrite step_of_shift by assumption; cbn; f_equal; lia. Qed.

(** Every instance is a position in a round. *)
Lemma in_rounds c n : active T c = true -> exists i r,
  n = i + r * size T c /\ 0 <= i < size T c /\ (0 <= n -> 0 <= r) /\ op_of T c n = program T c i.
Proof.
  intros Hc%active_size; exists (n mod size T c), (n / size T c).
  pose proof (Z.div_mod n (size T c)); pose proof (Z.mod_pos_bound n _ Hc).
  repeat split; try lia; intros; apply Z.div_pos; lia.
Qed.

(** Every operation comes round again. *)
Lemma recurs c n m : active T c = true -> exists ahead, op_of T c (m + Z.of_nat ahead) = op_of T c n.
Proof.
  intros Hsize%active_size; destruct (strides_bounds (m - n) _ Hsize) as [_ H].
  exists (Z.to_nat (n + strides (m - n) (size T c) * size T c - m)).
  rewrite <- (op_of_shift c n (strides (m - n) (size T c))); f_equal; lia.
Qed.

End Rounds.

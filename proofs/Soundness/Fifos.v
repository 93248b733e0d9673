(** Where the checker says that messages fit they do, and so a jam can always be cleared. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Staircase Certificate Order Progress.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Invariant.

Lemma sum_term n f i : (forall j, 0 <= f j) -> 0 <= i < n -> f i <= sum_below n f.
Proof. intros H Hi; pose proof (sum_gap n (fun _ => 0) f i (fun j _ => H j) Hi) as G; rewrite sum_const in G; lia. Qed.

(** A list is no longer than the occurrences of keys that cover it. *)
Lemma length_covered n (width : Z -> Z) (key : Z -> Z -> Z * Z) l :
  (forall x, In x l -> exists j q, 0 <= j < n /\ 0 <= q < width j /\ key j q = x) ->
  Z.of_nat (length l) <= sum_below n (fun j => sum_below (width j) (fun q => occurrences (key j q) l)).
Proof.
  induction l as [|x l IH]; intros H.
  - rewrite (sum_ext _ _ (fun _ => 0)); [|intros; cbn]; rewrite sum_const; cbn; lia.
  - destruct (H x (in_eq _ _)) as (j & q & Hj & Hq & Hkey).
    specialize (IH (fun y Hy => H y (in_cons _ _ _ Hy))).
    assert (Hmore : forall y, occurrences y l <= occurrences y (x :: l))
      by (intros; cbn [occurrences]; destruct same; lia).
    pose proof (sum_gap (width j) _ _ q (fun q _ => Hmore (key j q)) Hq) as Hinner.
    pose proof (sum_gap n _ _ j (fun j _ => sum_le (width j) _ _ (fun q _ => Hmore (key j q))) Hj) as Houter.
    assert (occurrences (key j q) (x :: l) = 1 + occurrences (key j q) l)
      by (cbn [occurrences]; destruct (same_spec x (key j q)); congruence).
    cbv beta in *; cbn [length]; lia.
Qed.

Section Fifos.
Context {T : table} {C : certificate} (A : accepted T C) {live : progressive T C}.

Lemma reachable_in_order s : reachable T s -> @in_order T C s.
Proof. intros R; exact (invariant A s (reachable_faithful T C s none_given R)). Qed.

Lemma reachable_follows s a b r : reachable T s -> follows T C a b = true ->
  holds T s (shift T r a) -> holds T s (shift T r b).
Proof. intros R; exact (faithful_follows A s a b r (reachable_faithful T C s none_given R)). Qed.

(** [l] lists messages for [d] that have been injected and not popped. *)
Definition unpopped (s : state) (d : client) (l : list (client * Z)) : Prop :=
  forall c n, occurrences (c, n) l <=
    if is_post (op_of T c n) && goes_to (op_of T c n) d then sent s c n - popped s c n d else 0.

Lemma fifo_occurrences s c n d : reachable T s -> occurrences (c, n) (fifo s d) <=
  if is_post (op_of T c n) && goes_to (op_of T c n) d then arrived s c n d - popped s c n d else 0.
Proof.
  intros R; destruct (reachable_stages T s c n d R) as (? & _ & ? & ->); unfold landed.
  destruct (is_post _), (goes_to _ _); cbn; lia.
Qed.

Lemma fifo_unpopped s d : reachable T s -> unpopped s d (fifo s d).
Proof.
  intros R c n; pose proof (fifo_occurrences s c n d R).
  destruct (reachable_stages T s c n d R) as (_ & ? & _); destruct (_ && _); lia.
Qed.

Lemma one_more_unpopped s c n d : reachable T s -> is_post (op_of T c n) = true ->
  goes_to (op_of T c n) d = true -> arrived s c n d < sent s c n -> unpopped s d ((c, n) :: fifo s d).
Proof.
  intros R Hpost Hto Hleft c' n'; cbn [occurrences].
  destruct (same_spec (c, n) (c', n')) as [[= <- <-]|_]; [|exact (fifo_unpopped s d R c' n')].
  pose proof (fifo_occurrences s c n d R) as H; rewrite Hpost, Hto in *; cbn [andb] in *; lia.
Qed.

Lemma post_checked c n d : active T c = true ->
  is_post (op_of T c n) = true -> goes_to (op_of T c n) d = true ->
  exists i r j, n = i + r * size T c /\ 0 < depth T d /\
    0 <= j < items (posts C d) /\ item (posts C d) j = (c, i) /\
    (pressure T = Network -> active T d = true /\ polls (op_of T d (last_poll C d 0)) = true) /\
    forall w, window_of C c i = Some w ->
      follows T C (begun c i) (passed d (opens w)) = true /\
      follows T C (passed d (closes w)) (Event Popped c i d) = true.
Proof.
  intros Hc; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->).
  pose proof (posts_checked c i Hc Hi) as H; pose proof (fifos_checked c i Hc Hi) as Hclear.
  intros Hpost Hto%goes_to_in; exists i, r, (post_slot C c i).
  unfold post_listed, fifos_clear in *; rewrite Hpost in *; cbn [negb orb implb] in *.
  destruct (andb_prop _ _ (proj1 (forallb_forall _ _) H d Hto)) as [[?%Z.ltb_lt [? ?]%listed_spec]%andb_prop Hwindow].
  do 4 (split; [trivial|]); split.
  - intros E; rewrite E in Hclear; apply andb_prop in Hclear as [_ Hclear].
    exact (andb_prop _ _ (proj1 (forallb_forall _ _) Hclear d Hto)).
  - intros w E; rewrite E in Hwindow; now apply andb_prop.
Qed.

(** The most messages of one post that are outstanding while its destination [d] is at [n]. *)
Definition unpopped_at (d : client) (n : Z) (post : client * Z) : Z :=
  let (c, i) := post in
  match window_of C c i with
  | Some w => Z.max 0 (max_of (op_of T c i)) *
              Z.max 0 (strides (n - opens w) (size T d) - strides (n - closes w) (size T d))
  | None => Z.max 0 (depth T d + 1)
  end.

Lemma outstanding_sum d n : 0 <= n < size T d -> height_at (size T d) n (outstanding T C d) =
  sum_below (items (posts C d)) (fun j => unpopped_at d n (item (posts C d) j)).
Proof.
  clear A; intros Hn; apply stairs_added; intros stairs j; unfold burden, unpopped_at.
  destruct (item _ j) as [c i]; cbn [fst snd].
  destruct (window_of C c i) as [w|]; rewrite !stair_added by assumption; cbn [opens closes].
  - assert (Hsize : 0 < size T d) by lia.
    pose proof (strides_bounds (n - opens w) _ Hsize); pose proof (strides_bounds (n - closes w) _ Hsize).
    destruct (Z.min_spec (opens w) (closes w)) as [[? ->]|[? ->]];
      [rewrite (Z.max_r 0 (_ - _)) by nia | rewrite (Z.max_l 0 (_ - _)) by nia]; ring.
  - pose proof (strides_bounds (n - 0) (size T d)); rewrite (strides_eq (n - size T d) _ (strides (n - 0) (size T d) - 1)); lia.
Qed.

Lemma messages_fit s d n r l : reachable T s -> 0 <= n < size T d ->
  height_at (size T d) n (outstanding T C d) <= depth T d -> pc s d = n + r * size T d -> unpopped s d l ->
  Z.of_nat (length l) <= depth T d.
Proof.
  intros R Hn Hfit Hpc Hl; rewrite outstanding_sum in Hfit by assumption; assert (Hsize : 0 < size T d) by lia.
  set (rounds (edge : window -> Z) j :=
    let (c, i) := item (posts C d) j in
    match window_of C c i with Some w => strides (n - edge w) (size T d) + r | None => 0 end).
  set (key j q := let (c, i) := item (posts C d) j in (c, i + (rounds closes j + q) * size T c)).
  etransitivity; [|exact Hfit].
  rewrite (length_covered (items (posts C d)) (fun j => rounds opens j - rounds closes j) key).
  - apply sum_le; intros j _; unfold key, rounds, unpopped_at; destruct (item _ j) as [c i].
    destruct (window_of C c i) as [w|]; [|rewrite sum_empty; lia].
    rewrite (sum_le _ _ (fun _ => Z.max 0 (max_of (op_of T c i)))), sum_const.
    { rewrite Z.mul_comm; apply Z.eq_le_incl; do 2 f_equal; ring. }
    intros q _; rewrite (Hl _ _); set (m := i + _).
    replace (op_of T c i) with (op_of T c m) by apply op_of_shift.
    destruct (reachable_quota T s c m R) as (_ & _ & _ & Hsent & _ & _ & Hmax).
    destruct (reachable_stages T s c m d R) as ([? _] & _); unfold quota in Hsent; clear Hfit Hpc.
    unfold is_post, max_of; destruct does; try apply Z.le_max_l; destruct (_ && _); lia.
  - intros [c m] Hin%occurrences_in; specialize (Hl c m).
    destruct (_ && _) eqn:Hpost; [apply andb_prop in Hpost as [Hpost Hto] | lia].
    destruct (reachable_stages T s c m d R) as ([? _] & _).
    destruct (sent_real T s c m R) as (Hc & _ & Hbegun); [lia|].
    destruct (post_checked c m d Hc Hpost Hto) as (i & q & j & -> & _ & Hj & Hitem & _ & Hwindow).
    exists j, (q - rounds closes j); split; [assumption|].
    split; [|unfold key; rewrite Hitem; f_equal; ring].
    unfold rounds; rewrite Hitem; destruct (window_of C c i) as [w|] eqn:Hw.
    + destruct (Hwindow w eq_refl) as [Hopens Hcloses]; clear Hwindow.
      apply (reachable_follows s _ _ q R), holds_passed_in in Hopens; [|now apply holds_begun_in].
      assert (pc s d <= closes w + q * size T d).
      { apply Z.nlt_ge; intros [_ Hall]%(holds_passed_in T)%(reachable_follows s _ _ q R Hcloses).
        unfold progress, landed in Hall; cbn in Hall; rewrite Hpost in Hall; lia. }
      pose proof (strides_le (n - opens w) _ (q - r) Hsize).
      pose proof (strides_le (n - closes w) _ (q - r) Hsize); clear Hcloses Hc Hpost Hto; lia.
    + rewrite <- (sum_term _ _ j) in Hfit; [| |assumption].
      * rewrite Hitem in Hfit; unfold unpopped_at in Hfit; rewrite Hw in Hfit; lia.
      * intros j'; unfold unpopped_at; destruct (item _ j') as [c' i'], (window_of C c' i');
          [apply Z.mul_nonneg_nonneg|]; apply Z.le_max_l.
Qed.

(** * Clearing FIFOs *)

Lemma pop_all d : active T d = true -> forall s, polls (op_of T d (pc s d)) = true ->
  exists s', leads_to T s s' /\ pc s' = pc s /\ queued s' d = 0 /\ forall d', queued s' d' <= queued s d'.
Proof.
  intros Hd s; remember (fifo s d) as l eqn:E; revert s E.
  induction l as [|[c n] l IH]; intros s E Hpolls.
  { exists s; unfold queued at 1; rewrite <- E; auto using leads_here, Z.le_refl. }
  destruct (step T s (Pop d)) as [s1|] eqn:H; pose proof H as H1; cbn [step] in H1;
    rewrite <- E, Hd, Hpolls in H1; [injection H1 as H1 | discriminate].
  destruct (IH s1) as (s' & L & Hpc & Hempty & Hless); subst s1; [cbn; now updates | assumption|].
  exists s'; repeat split; eauto using leads_trans, leads_step.
  intros d'; rewrite Hless; unfold queued; cbn; updates; [rewrite <- E; cbn [length]|]; lia.
Qed.

Lemma execute_local s c needs : active T c = true -> does (op_of T c (pc s c)) = Local needs ->
  ready T s c needs = true -> exists s', leads_to T s s' /\ pc s' c = pc s c + 1 /\ fifo s' = fifo s.
Proof.
  intros Hc Hlocal Hready; eexists; split.
  - apply (leads_step T s (Execute c)); cbn [step]; now rewrite Hlocal, Hc, Hready.
  - cbn; now updates.
Qed.

(** The owner of a jammed FIFO is at no operation that blocks without polling, so it gets to pop. *)
Lemma reach_poll d ahead : pressure T = Network -> active T d = true ->
  forall s, reachable T s -> depth T d < queued s d ->
  polls (op_of T d (pc s d + Z.of_nat ahead)) = true ->
  exists s', leads_to T s s' /\ fifo s' = fifo s /\ polls (op_of T d (pc s' d)) = true.
Proof.
  intros Hnetwork Hd; induction ahead as [|ahead IH]; intros s R Hjam Hahead.
  { rewrite Z.add_0_r in Hahead; eauto using leads_here. }
  destruct (polls (op_of T d (pc s d))) eqn:Hpolls; [eauto using leads_here|].
  assert (Hfree : blocks (op_of T d (pc s d)) = false).
  { destruct (in_rounds T d (pc s d) Hd) as (i & r & E & Hi & _ & Hop).
    pose proof (fifos_checked d i Hd Hi) as H.
    unfold fifos_clear in H; rewrite Hnetwork, <- Hop, Hpolls in H; apply andb_prop in H as [H _].
    destruct blocks; [|reflexivity]; apply Z.lt_nge in Hjam; elim Hjam; apply Z.leb_le in H.
    exact (messages_fit s d i r _ R Hi H E (fifo_unpopped s d R)). }
  unfold blocks in Hfree; destruct does as [| |needs] eqn:Hlocal; try discriminate.
  destruct (execute_local s d needs Hd Hlocal) as (s1 & L & Hpc & Hfifo).
  - now destruct needs.
  - destruct (IH s1) as (s' & ? & ? & ?).
    + exact (leads_trans T _ _ _ R L).
    + unfold queued; now rewrite Hfifo.
    + rewrite <- Hahead; do 2 f_equal; lia.
    + exists s'; repeat split; eauto using leads_trans; congruence.
Qed.

Lemma relieve s d : pressure T = Network -> reachable T s -> 0 <= d < clients T ->
  exists s', leads_to T s s' /\ queued s' d <= depth T d /\ forall d', queued s' d' <= queued s d'.
Proof.
  intros Hnetwork R Hdepth%(@depth_nonneg T C live).
  destruct (Z.le_gt_cases (queued s d) (depth T d)) as [|Hjam]; [eauto using leads_here, Z.le_refl|].
  assert (Hin : exists c n, In (c, n) (fifo s d)).
  { unfold queued in Hjam; destruct (fifo s d) as [|[c n] ?]; [cbn in Hjam; lia | eauto using in_eq]. }
  destruct Hin as (c & n & (Hpost & Hto & ?)%(in_fifo T _ _ _ _ R)).
  destruct (sent_real T s c n R) as [Hc _]; [lia|].
  destruct (post_checked c n d Hc Hpost Hto) as (i & r & j & _ & _ & _ & _ & Howner & _).
  destruct (Howner Hnetwork) as [Hd Hpolls].
  destruct (recurs T d (last_poll C d 0) (pc s d) Hd) as [ahead E]; rewrite <- E in Hpolls.
  destruct (reach_poll d ahead Hnetwork Hd s R Hjam Hpolls) as (s1 & L1 & Hfifo & Hpolling).
  destruct (pop_all d Hd s1 Hpolling) as (s2 & L2 & _ & Hempty & Hless).
  exists s2; rewrite Hempty; repeat split; eauto using leads_trans.
  intros d'; rewrite Hless; unfold queued; now rewrite Hfifo.
Qed.

Lemma unjam s : reachable T s -> exists s', leads_to T s s' /\ jammed T s' = false.
Proof.
  intros R; unfold jammed; destruct (pressure T) eqn:Hnetwork; [|eauto using leads_here].
  generalize (fun d => proj1 (in_range d (clients T))).
  induction (range (clients T)) as [|d l IH]; intros Hl; [eauto using leads_here|].
  destruct IH as (s1 & L1 & Hrest); [eauto using in_cons|].
  destruct (relieve s1 d Hnetwork (leads_trans T _ _ _ R L1) (Hl d (in_eq _ _))) as (s2 & L2 & Hd & Hless).
  exists s2; split; [eauto using leads_trans|]; cbn [existsb]; apply orb_false_intro; [now apply Z.ltb_ge|].
  rewrite <- not_true_iff_false, existsb_exists in *; intros (d' & Hin & Hover); apply Hrest.
  exists d'; specialize (Hless d'); split; [assumption | clear Hrest; lia].
Qed.

End Fifos.

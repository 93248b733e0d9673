(** What holds of the machine on any table: how a step changes the state, what only grows, and
    the invariant that ties the counts of packets together. *)

From Coq Require Export Lia ZifyBool.
From Tallyproof Require Import Machine.

Lemma same_spec a b : reflect (a = b) (same a b).
Proof.
  destruct a as [a1 a2], b as [b1 b2]; unfold same; simpl.
  destruct (Z.eqb_spec a1 b1), (Z.eqb_spec a2 b2); constructor; congruence.
Qed.

Lemma same_eq a b : same a b = true <-> a = b.
Proof. destruct (same_spec a b); intuition congruence. Qed.

Lemma in_range i n : In i (range n) <-> 0 <= i < n.
Proof.
  unfold range; rewrite in_map_iff; split.
  - intros (k & <- & Hk%in_seq); lia.
  - intros Hi; exists (Z.to_nat i); rewrite in_seq; lia.
Qed.

Lemma existsb_eqb x l : existsb (Z.eqb x) l = true <-> In x l.
Proof.
  rewrite existsb_exists; split.
  - now intros (y & Hy & ->%Z.eqb_eq).
  - intros Hx; exists x; split; [assumption | lia].
Qed.

Lemma existsb_same x l : existsb (same x) l = true <-> In x l.
Proof.
  rewrite existsb_exists; split.
  - now intros (y & Hy & ->%same_eq).
  - intros Hx; exists x; now rewrite same_eq.
Qed.

Lemma goes_to_in o d : goes_to o d = true <-> In d (targets o).
Proof. apply existsb_eqb. Qed.

Lemma when_some {A} guard (x y : A) : when guard x = Some y -> guard = true /\ x = y.
Proof. destruct guard; simpl; intuition congruence. Qed.

(** Splits each hypothesis [a && b = true]. *)
Ltac split_ands :=
  repeat match goal with H : _ && _ = true |- _ => apply andb_prop in H; destruct H end.

Ltac fields := cbn [pc chosen sent fetched arrived popped fifo unwaited flag_value] in *.

(** The six cases of [H : step T s a = Some s'], each with its guard as [Hguard]. *)
Ltac step_cases H :=
  match type of H with step ?T ?s ?a = Some ?s' =>
    destruct a as [ac | ac am | ac | ac an ad | ac an ad | ad]; cbn [step] in H;
    [ destruct (does (op_of T ac (pc s ac))) as [| |aneeds] eqn:Hdoes; try discriminate H
    | destruct (does (op_of T ac (pc s ac))) as [|amax|] eqn:Hdoes; try discriminate H
    | | |
    | destruct (fifo s ad) as [|[ac an] arest] eqn:Hfifo; [discriminate H|] ];
    apply when_some in H; destruct H as [Hguard H]; subst s'; fields
  end.

(** Resolves the point updates in the goal. *)
Ltac updates :=
  unfold bump, set2, set;
  repeat match goal with
  | |- context [if ?x =? ?y then _ else _] =>
      destruct (Z.eqb_spec x y); [try subst x|]; cbv beta; try congruence
  end.

Fixpoint occurrences (x : Z * Z) (l : list (Z * Z)) : Z :=
  match l with [] => 0 | y :: l => (if same y x then 1 else 0) + occurrences x l end.

Lemma occurrences_app x l l' : occurrences x (l ++ l') = occurrences x l + occurrences x l'.
Proof. induction l; cbn [occurrences app]; lia. Qed.

Lemma occurrences_nonneg x l : 0 <= occurrences x l.
Proof. induction l as [|y l]; cbn [occurrences]; [|destruct (same y x)]; lia. Qed.

Lemma occurrences_in x l : In x l -> 0 < occurrences x l.
Proof.
  induction l as [|y l IH]; cbn [occurrences In]; [tauto|].
  pose proof (occurrences_nonneg x l). destruct (same_spec y x); intuition lia.
Qed.

Record grows (s s' : state) : Prop := {
  pc_grows c : pc s c <= pc s' c;
  sent_grows c n : sent s c n <= sent s' c n;
  sent_final c n : n < pc s c -> sent s' c n = sent s c n;
  fetched_grows c n d : fetched s c n d <= fetched s' c n d;
  arrived_grows c n d : arrived s c n d <= arrived s' c n d;
  popped_grows c n d : popped s c n d <= popped s' c n d }.

Section Steps.
Variable T : table.

Lemma leads_trans s s1 s2 : leads_to T s s1 -> leads_to T s1 s2 -> leads_to T s s2.
Proof. intros H1 H2; induction H2; eauto using leads_on. Qed.

Lemma leads_step s a s' : step T s a = Some s' -> leads_to T s s'.
Proof. eauto using leads_on, leads_here. Qed.

Lemma step_grows s a s' : step T s a = Some s' -> grows s s'.
Proof. intros H; step_cases H; split; cbn; intros *; updates; lia. Qed.

Lemma leads_grows s s' : leads_to T s s' -> grows s s'.
Proof.
  induction 1 as [|s1 a s2 _ [P S F Fe A Po] [P' S' F' Fe' A' Po']%step_grows]; split; intros;
    try lia; eauto using Z.le_trans.
  rewrite F'; [auto | specialize (P c); lia].
Qed.

(** An instance injects its quota, and completes with the last of it. *)
Definition injects_quota (s : state) (c n : Z) : Prop :=
  0 <= pc s c /\ 0 <= sent s c n /\ 0 <= chosen s c n /\
  (0 < sent s c n -> active T c = true /\ 0 <= n <= pc s c /\ sent s c n <= quota T s c n) /\
  (0 < chosen s c n -> n <= pc s c) /\
  (0 <= n -> 0 < quota T s c n -> (n < pc s c <-> sent s c n = quota T s c n)) /\
  match does (op_of T c n) with Messages max => chosen s c n <= Z.max 0 max | Packets _ | Local _ => True end.

Lemma reachable_quota s c n : reachable T s -> injects_quota s c n.
Proof.
  intros R; revert c n; induction R as [|s a s' _ IH H]; intros c n; [|specialize (IH c n)].
  - unfold injects_quota, quota; cbn; destruct does; lia.
  - revert IH; step_cases H; try exact id.
    + clear Hguard; unfold injects_quota, quota; cbn; updates; try tauto.
      destruct (Z.eq_dec n (pc s ac)) as [->|]; [rewrite Hdoes | destruct (does (op_of T ac n))]; lia.
    + unfold injects_quota, quota; cbn; updates; try tauto;
        try rewrite Hdoes; try destruct (does (op_of T ac n)); lia.
    + revert Hguard; generalize (negb (jammed T s)); intros free.
      unfold injects_quota; change (quota T _ c n) with (quota T s c n); cbn.
      updates; try tauto; intros Hguard (? & ? & ? & ? & ? & ? & ?);
        repeat (split; [lia|]); assumption.
Qed.

Definition stages_ordered (s : state) (c n d : Z) : Prop :=
  0 <= popped s c n d <= arrived s c n d /\
  arrived s c n d <= loaded T s c n d <= sent s c n /\
  (0 < arrived s c n d -> goes_to (op_of T c n) d = true) /\
  occurrences (c, n) (fifo s d) = arrived s c n d - landed T s c n d.

Lemma reachable_stages s c n d : reachable T s -> stages_ordered s c n d.
Proof.
  intros R; revert c n d; induction R as [|s a s' _ IH H]; intros c n d; [|specialize (IH c n d)].
  - unfold stages_ordered, loaded, landed; cbn; destruct fetches, is_post; lia.
  - revert IH; step_cases H; try exact id; split_ands;
      unfold stages_ordered, loaded, landed in *; cbn.
    + updates; try tauto; destruct fetches; lia.
    + updates; try tauto; destruct fetches; lia.
    + destruct (is_post (op_of T ac an)) eqn:Hpost; updates; try tauto;
        rewrite ?occurrences_app, ?Hpost; cbn [occurrences]; unfold same; cbn [fst snd];
        try destruct (_ && _) eqn:?; lia.
    + pose proof (occurrences_nonneg (c, n) arest).
      updates; try tauto; rewrite Hfifo; cbn [occurrences]; unfold same; cbn [fst snd];
        destruct (_ && _) eqn:?, is_post; lia.
Qed.

Lemma landed_bounds s c n d : reachable T s -> 0 <= landed T s c n d <= arrived s c n d.
Proof.
  intros R; destruct (reachable_stages s c n d R) as (? & _); unfold landed; destruct is_post; lia.
Qed.

Lemma pc_nonneg s c : reachable T s -> 0 <= pc s c.
Proof. intros R; exact (proj1 (reachable_quota s c 0 R)). Qed.

Lemma sent_real s c n : reachable T s -> 0 < sent s c n -> active T c = true /\ 0 <= n <= pc s c.
Proof. intros R; destruct (reachable_quota s c n R) as (_ & _ & _ & H & _); tauto. Qed.

Lemma sent_injects s c n : reachable T s -> 0 < sent s c n -> injects (op_of T c n) = true.
Proof.
  intros R; destruct (reachable_quota s c n R) as (_ & _ & _ & H & _).
  unfold quota, injects in *; destruct does; lia.
Qed.

Lemma landed_sent s c n d : reachable T s -> 0 <= landed T s c n d <= sent s c n.
Proof.
  intros R; pose proof (landed_bounds s c n d R); destruct (reachable_stages s c n d R) as (_ & ? & _); lia.
Qed.

Lemma overtakes_false s c n d : overtakes T s c n d = false <->
  forall m, 0 <= m < n -> stays_behind (op_of T c n) (op_of T c m) = true ->
  goes_to (op_of T c m) d = true -> sent s c m <= arrived s c m d.
Proof.
  unfold overtakes, in_flight; rewrite <- not_true_iff_false, existsb_exists; split.
  - intros H m Hm%in_range Ho Hg; apply Z.nlt_ge; intros Hlt; apply H; exists m; split; [assumption | lia].
  - intros H (m & Hm%in_range & Hlt); specialize (H m Hm); lia.
Qed.

Lemma quiet_ready s c : ready T s c Quiets = true <->
  forall n d, 0 <= n < pc s c -> goes_to (op_of T c n) d = true -> sent s c n <= arrived s c n d.
Proof.
  cbn; unfold in_flight; rewrite negb_true_iff, <- not_true_iff_false, existsb_exists; split.
  - intros H n d Hn%in_range Hto; apply Z.nlt_ge; intros Hlt; apply H; exists n; split; [assumption|].
    apply existsb_exists; exists d; split; [now apply goes_to_in | lia].
  - intros H (n & Hn%in_range & (d & _ & Hlt)%existsb_exists); specialize (H n d Hn); lia.
Qed.

(** Once a packet has arrived, all that it stays behind have. *)
Lemma reachable_lanes s c n d : reachable T s -> 0 < arrived s c n d -> overtakes T s c n d = false.
Proof.
  induction 1 as [|s a s' R IH H]; [cbn; lia|]; intros Harrived.
  pose proof (step_grows _ _ _ H) as G.
  assert (Hbefore : overtakes T s c n d = false /\ 0 < sent s c n).
  { destruct (reachable_stages s c n d R) as (? & ? & _).
    destruct (Z.lt_ge_cases 0 (arrived s c n d)); [split; [auto | lia]|].
    clear G IH; revert Harrived; step_cases H; try lia; updates; lia. }
  destruct Hbefore as [Hclear Hsent%(sent_real _ _ _ R)].
  rewrite overtakes_false in *; intros m Hm Ho Hg; specialize (Hclear m Hm Ho Hg).
  rewrite (sent_final _ _ G) by lia; pose proof (arrived_grows _ _ G c m d); lia.
Qed.

Lemma in_fifo s c n d : reachable T s -> In (c, n) (fifo s d) ->
  is_post (op_of T c n) = true /\ goes_to (op_of T c n) d = true /\ 0 <= popped s c n d < sent s c n.
Proof.
  intros R H%occurrences_in; destruct (reachable_stages s c n d R) as (? & ? & Hto & Hcount).
  unfold landed in Hcount; destruct is_post; lia.
Qed.

(** * What actions do *)

(** An operation that injects nothing completes only by an [Execute] that finds what it needs. *)
Lemma completes s a s' c : reachable T s -> step T s a = Some s' -> pc s c < pc s' c ->
  pc s' c = pc s c + 1 /\
  forall needs, does (op_of T c (pc s c)) = Local needs -> a = Execute c /\ ready T s c needs = true.
Proof.
  intros R H; step_cases H; try (intros []%Z.lt_irrefl).
  - updates; [|intros []%Z.lt_irrefl]; split; [reflexivity|].
    rewrite Hdoes; intros ? [= <-]; now split_ands.
  - destruct (am =? 0); updates; try (intros []%Z.lt_irrefl); now rewrite Hdoes.
  - destruct (_ =? quota _ _ _ _); updates; try (intros []%Z.lt_irrefl); split; [reflexivity|].
    apply andb_prop in Hguard as [_ Hquota%Z.ltb_lt]; destruct (reachable_quota s ac (pc s ac) R) as (_ & ? & _).
    intros needs E; unfold quota in Hquota; rewrite E in Hquota; lia.
Qed.

Lemma step_flags s a s' : step T s a = Some s' -> flag_value s' = flags_after T s a.
Proof. intros H; now step_cases H. Qed.

Lemma reading_begun s a c n : reachable T s -> enabled T s a -> reading s a = Some (c, n) ->
  active T c = true /\ 0 <= n <= pc s c /\
  if injects (op_of T c n) then exists d, goes_to (op_of T c n) d = true /\ loaded T s c n d < sent s c n
  else n = pc s c.
Proof.
  unfold enabled; intros R; destruct (step T s a) as [s'|] eqn:H; [intros _ | easy].
  step_cases H; intros [= <- <-].
  - pose proof (pc_nonneg s ac R); unfold injects; rewrite Hdoes; now split_ands.
  - apply andb_prop in Hguard as [[[Hto Hfetches]%andb_prop _]%andb_prop Hleft%Z.ltb_lt].
    destruct (reachable_stages s ac an ad R) as (? & Hloaded & _); unfold loaded in *; rewrite Hfetches in *.
    assert (Hsent : 0 < sent s ac an) by lia; rewrite (sent_injects s ac an R Hsent).
    destruct (sent_real s ac an R Hsent); eauto.
Qed.

Lemma landing_lands s a s' c n d : reachable T s -> step T s a = Some s' -> landing T s a = Some (c, n, d) ->
  active T c = true /\ 0 <= n /\ In d (receivers (op_of T c n)) /\
  all_landed T s c n d = false /\ some_landed T s' c n d = true.
Proof.
  intros R H.
  assert (Htravels : goes_to (op_of T c n) d = true -> landed T s c n d < sent s c n ->
    landed T s' c n d = landed T s c n d + 1 ->
    active T c = true /\ 0 <= n /\ In d (receivers (op_of T c n)) /\
    all_landed T s c n d = false /\ some_landed T s' c n d = true).
  { intros Hto%goes_to_in Hleft Hmore; pose proof (landed_sent s c n d R).
    assert (Hsent : 0 < sent s c n) by lia; destruct (sent_real s c n R Hsent) as (? & ? & _).
    unfold receivers, some_landed, all_landed; rewrite (sent_injects s c n R Hsent); repeat split; auto; lia. }
  step_cases H; try discriminate; cbn [landing].
  - clear Htravels; intros [= <- <- <-]; pose proof (pc_nonneg s ac R); apply andb_prop in Hguard as [? _].
    unfold receivers, some_landed, all_landed, injects; rewrite Hdoes; cbn; updates; intuition lia.
  - intros [Hpost%negb_true_iff [= -> -> ->]]%when_some; destruct (reachable_stages s c n d R) as (_ & ? & _).
    apply Htravels; clear Htravels; unfold landed; rewrite ?Hpost; [lia | lia | cbn; now updates].
  - rewrite Hfifo; intros [= -> -> ->]; destruct (in_fifo s c n d R) as (Hpost & ? & _ & ?).
    { rewrite Hfifo; apply in_eq. }
    apply Htravels; unfold landed; rewrite ?Hpost; auto; cbn; now updates.
Qed.

Lemma lands_by_landing s a s' c n d : reachable T s -> step T s a = Some s' ->
  In d (receivers (op_of T c n)) -> some_landed T s c n d = false -> some_landed T s' c n d = true ->
  landing T s a = Some (c, n, d).
Proof.
  intros R H; unfold receivers, some_landed; destruct injects eqn:Hinjects; intros Hd Hbefore Hafter.
  - assert (Hmore : landed T s c n d < landed T s' c n d) by lia; clear Hbefore Hafter.
    revert Hmore; unfold landed; destruct is_post eqn:Hpost; step_cases H; cbn [landing];
      updates; try (intros []%Z.lt_irrefl); now rewrite ?Hfifo, ?Hpost.
  - destruct Hd as [<-|[]]; destruct (completes s a s' c R H) as [? Hexecute]; [lia|].
    replace n with (pc s c) in * by lia; unfold injects in Hinjects.
    destruct does as [| |needs]; try discriminate; now destruct (Hexecute needs) as [-> _].
Qed.

End Steps.

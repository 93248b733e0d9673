(** A strand follows each execution of its table, and has the violations that concern its names. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Check Alike Strands.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted.

(** * Operations that are the same *)

Lemma same_option_eq {A} (alike : A -> A -> bool) : (forall x y, alike x y = true -> x = y) ->
  forall a b, same_option alike a b = true -> a = b.
Proof. intros H [] []; cbn; try easy; intros; f_equal; auto. Qed.

Lemma same_list_eq a : forall b, same_list a b = true -> a = b.
Proof. induction a; intros []; cbn; try easy; now intros [->%Z.eqb_eq ->%IHa]%andb_prop. Qed.

Lemma same_access_eq a b : same_access a b = true -> a = b.
Proof.
  destruct a, b; intros [[?%Z.eqb_eq ?%Z.eqb_eq]%andb_prop E%same_option_eq]%andb_prop; [|apply same_eq].
  cbn in *; congruence.
Qed.

Lemma same_op_eq a b : same_op a b = true -> a = b /\ forall f how value, does b <> Local (Awaits f how value).
Proof.
  destruct a as [course], b as [course']; unfold same_op; cbn; intros H; split_ands.
  assert (course = course' /\ forall f how value, course' <> Local (Awaits f how value)) as [].
  { clear - H; destruct course as [| |[]], course' as [| |[]]; try discriminate; cbn in H; split_ands;
      (split; [repeat f_equal; lia || now apply same_eq | discriminate]). }
  split; [f_equal | assumption]; auto using same_list_eq; try (now apply Z.eqb_eq);
    try (eapply same_option_eq; [|eassumption]); try apply same_eq; try apply Z.eqb_eq;
    try match goal with H : same_bool ?a ?b = true |- ?a = ?b => now destruct a, b end.
  - intros [] [] [?%same_access_eq ?%Z.eqb_eq]%andb_prop; cbn in *; congruence.
  - intros [? []] [? []] [?%same_access_eq E]%andb_prop; cbn in *; try apply Z.eqb_eq in E; congruence.
Qed.

(** The operation has the name for a buffer or a counter. *)
Definition uses (o : op) (x : name) : Prop :=
  (exists r, reads o = Some r /\ buffer (fst r) = x) \/ (exists w, writes o = Some w /\ buffer (fst w) = x) \/
  counts o = Some x \/ counts_fetch o = Some x \/ exists k, marked o = Some k /\ snd k = x.

Lemma all_names_spec ok o x : all_names ok o = true -> uses o x -> ok x = true.
Proof.
  intros [[[[? ?]%andb_prop ?]%andb_prop ?]%andb_prop ?]%andb_prop [(r & E & <-)|[(w & E & <-)|[E|[E|(k & E & <-)]]]];
    now rewrite E in *.
Qed.

Lemma uses_mark o needs k : does o = Local needs -> (needs = Resets k \/ exists count, needs = Waits k count) ->
  uses o (snd k).
Proof. intros E H; do 4 right; exists k; unfold marked, needs_of; rewrite E; now destruct H as [->|[? ->]]. Qed.

Section Projection.
Context {T : table} {S : strand} {owns : name -> bool} (checked : check_strand T S owns = None).
Notation U := (table_of T S).
Notation pos := (place_in T S).

(** * Instances *)

Definition is_kept (c : client) (n : Z) : bool := active T c && kept S c (n mod size T c).
Definition is_copied (c : client) (n : Z) : bool := active T c && copied T S owns c (n mod size T c).

Lemma strand_facts : period T = laps S * steps S /\ forall c, active T c = true ->
  kept_before S c 0 = 0 /\ kept_before S c (size T c) = laps S * length_of S c /\
  forall i, 0 <= i < size T c -> copied T S owns c i || foreign T S owns c i = true.
Proof.
  destruct (then_none _ _ checked) as [[?%Z.eqb_eq H]%unless_none%andb_prop Hops%each_operation_none].
  split; [assumption|]; intros c Hc; pose proof (all_below_spec _ _ H c (proj1 (proj1 (active_spec T c) Hc))) as E.
  cbv beta in E; rewrite Hc in E; apply andb_prop in E as [?%Z.eqb_eq ?%Z.eqb_eq]; auto.
Qed.

Lemma pos_round c i r : active T c = true -> 0 <= i <= size T c ->
  pos c (i + r * size T c) = kept_before S c i + r * laps S * size U c.
Proof.
  intros Hc Hi; unfold place_in; rewrite Hc; destruct (proj2 strand_facts c Hc) as (Hfirst & Hlast & _).
  apply active_size in Hc; cbn [table_of size]; destruct (Z.eq_dec i (size T c)) as [->|].
  - replace (size T c + r * size T c) with (0 + (r + 1) * size T c) by ring; rewrite div_round, mod_round; lia.
  - rewrite div_round, mod_round; lia.
Qed.

Lemma pos_zero c : pos c 0 = 0.
Proof.
  destruct (active T c) eqn:Hc; [|unfold place_in; now rewrite Hc]; pose proof (active_size T c Hc).
  etransitivity; [apply (pos_round c 0 0 Hc); lia | rewrite Z.add_0_r; now apply strand_facts].
Qed.

Lemma pos_shift c n r : active T c = true -> pos c (n + r * size T c) = pos c n + r * laps S * size U c.
Proof.
  intros Hc; destruct (in_rounds T c n Hc) as (i & q & -> & Hi & _).
  rewrite <- Z.add_assoc, <- Z.mul_add_distr_r, !pos_round by (trivial; lia); ring.
Qed.

Lemma pos_next c n : pos c (n + 1) = pos c n + if is_kept c n then 1 else 0.
Proof.
  unfold is_kept; destruct (active T c) eqn:Hc; [|unfold place_in; now rewrite Hc].
  destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _).
  rewrite Z.add_shuffle0, !pos_round, mod_round by (trivial; lia).
  apply (strand_facts) in Hi; [|assumption]; unfold copied, foreign in Hi; cbn [andb].
  destruct (kept S c i) eqn:E; [unfold kept in E; clear - E | cbn [andb orb] in Hi; split_ands]; lia.
Qed.

Lemma pos_rises c n m : n <= m -> pos c n <= pos c m.
Proof. intros; apply rises; [assumption|]; intros z _; rewrite pos_next; destruct is_kept; lia. Qed.

Lemma pos_before c n m : is_kept c n = true -> pos c n < pos c m <-> n < m.
Proof.
  intros E; pose proof (pos_next c n) as H; rewrite E in H.
  pose proof (pos_rises c (n + 1) m); pose proof (pos_rises c m n); lia.
Qed.

Lemma copied_facts c n : is_copied c n = true -> let o := op_of T c n in
  is_kept c n = true /\ active U c = true /\ op_of U c (pos c n) = o /\ step_of U c (pos c n) = step_of T c n /\
  (forall x, uses o x -> owns x = true) /\ (forall f how value, does o <> Local (Awaits f how value)) /\
  forall d, is_post o = true -> goes_to o d = true -> receives S d = true.
Proof.
  intros [Hc H]%andb_prop; unfold is_kept; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->).
  rewrite pos_round, op_of_shift, mod_round, Hc in * by (trivial; lia).
  apply andb_prop in H as [[[[[? HU]%andb_prop []%same_op_eq]%andb_prop Hstep%Z.eqb_eq]%andb_prop ?]%andb_prop Hposts].
  repeat split; eauto using all_names_spec.
  - rewrite !step_of_shift, Hstep, (proj1 strand_facts) by now apply active_size.
    unfold step_of; rewrite Z.div_small, Z.mod_small by assumption; cbn [table_of period]; ring.
  - intros d E ?%goes_to_in; rewrite E in Hposts; now apply (proj1 (forallb_forall _ _) Hposts).
Qed.

Lemma foreign_facts c n : active T c = true -> is_copied c n = false -> let o := op_of T c n in
  (forall x, uses o x -> owns x = false) /\
  (is_kept c n = true -> active U c = true /\ op_of U c (pos c n) = idle) /\
  (polls o = true -> receives S c = true -> active U c && polls (op_of U c (pos c n)) = true).
Proof.
  unfold is_kept, is_copied; intros Hc; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->).
  rewrite pos_round, op_of_shift, mod_round, Hc by (trivial; lia); cbn [andb]; intros E.
  apply strand_facts in Hi; [|assumption]; rewrite E in Hi; apply andb_prop in Hi as [Hnames H].
  split; [intros x Hx; exact (proj1 (negb_true_iff _) (all_names_spec _ _ x Hnames Hx))|].
  destruct kept; [apply andb_prop in H as [-> [-> _]%same_op_eq]; easy|].
  split; [easy|]; intros Hpolls Hreceives; rewrite Hpolls, Hreceives in H; now apply andb_prop in H as [_ H].
Qed.

Lemma owned_is_copied c n x : active T c = true -> uses (op_of T c n) x -> owns x = true -> is_copied c n = true.
Proof.
  intros Hc Hx Howns; destruct (is_copied c n) eqn:E; [reflexivity|].
  apply (foreign_facts c n Hc E) in Hx; congruence.
Qed.

Lemma copied_apart c n m : is_copied c n = true -> is_kept c m = true -> (pos c n =? pos c m) = (n =? m).
Proof. intros [Hn _]%copied_facts Hm; pose proof (pos_before c n m Hn); pose proof (pos_before c m n Hm); lia. Qed.

(** What has a target in the strand is a copy. *)
Lemma sender_is_copied c n m d : 0 <= m < pos c n -> goes_to (op_of U c m) d = true ->
  exists n', 0 <= n' < n /\ is_copied c n' = true /\ pos c n' = m.
Proof.
  intros Hm Hto; induction n as [n Hn | n Hn IH] using upward_induction.
  { apply (pos_rises c) in Hn; rewrite pos_zero in Hn; lia. }
  destruct (Z.lt_ge_cases m (pos c n)); [destruct IH as (n' & ? & ?); [|exists n'; split]; trivial; lia|].
  rewrite pos_next in Hm; destruct (is_kept c n) eqn:Hkept; [|lia]; assert (m = pos c n) as -> by lia.
  exists n; repeat split; trivial; [lia|]; destruct (is_copied c n) eqn:E; [reflexivity|].
  apply foreign_facts in E as (_ & [_ E]%(fun H => H Hkept) & _); [now rewrite E in Hto | now apply andb_prop in Hkept].
Qed.

(** * States *)

Definition carried (l : list (client * Z)) : list (client * Z) :=
  flat_map (fun '(c, n) => if is_copied c n then [(c, pos c n)] else []) l.

Record mirrors (s u : state) : Prop := {
  same_pc c : pc u c = pos c (pc s c);
  same_chosen c n : is_copied c n = true -> chosen u c (pos c n) = chosen s c n;
  same_sent c n : is_copied c n = true -> sent u c (pos c n) = sent s c n;
  same_fetched c n d : is_copied c n = true -> fetched u c (pos c n) d = fetched s c n d;
  same_arrived c n d : is_copied c n = true -> arrived u c (pos c n) d = arrived s c n d;
  same_popped c n d : is_copied c n = true -> popped u c (pos c n) d = popped s c n d;
  same_fifo d : fifo u d = carried (fifo s d);
  same_unwaited c k : owns (snd k) = true -> unwaited u c k = unwaited s c k }.

Lemma mirrors_initial : mirrors (initial T) (initial U).
Proof. split; try reflexivity; intros c; symmetry; apply pos_zero. Qed.

(** The instance that acts, and its action in the strand. *)
Definition actor (s : state) (a : action) : client * Z :=
  match a with
  | Execute c | Choose c _ | Inject c => (c, pc s c)
  | Fetch c n _ | Arrive c n _ => (c, n)
  | Pop d => hd (0, 0) (fifo s d)
  end.

Definition image (a : action) : action :=
  match a with
  | Fetch c n d => Fetch c (pos c n) d
  | Arrive c n d => Arrive c (pos c n) d
  | Execute _ | Choose _ _ | Inject _ | Pop _ => a
  end.

Section Mirrored.
Variables (s u : state).
Hypotheses (R : reachable T s) (M : mirrors s u).

Lemma queued_less d : queued u d <= queued s d.
Proof.
  unfold queued; rewrite (same_fifo s u M); induction (fifo s d) as [|[c n] l IH]; [reflexivity|].
  cbn [carried flat_map]; fold (carried l); destruct is_copied; cbn [app length]; lia.
Qed.

Lemma not_jammed : negb (jammed T s) = true -> negb (jammed U u) = true.
Proof.
  unfold jammed; cbn [table_of pressure depth clients]; destruct pressure; [|trivial].
  rewrite !negb_true_iff, <- !not_true_iff_false, !existsb_exists; intros H (d & ? & ?); apply H.
  exists d; pose proof (queued_less d); split; [assumption | lia].
Qed.

Lemma not_overtaking c n d : is_copied c n = true -> overtakes T s c n d = false -> overtakes U u c (pos c n) d = false.
Proof.
  rewrite !overtakes_false; intros (_ & _ & -> & _)%copied_facts H m Hm Hbehind Hto.
  destruct (sender_is_copied c n m d Hm Hto) as (n' & ? & Hcopied & <-).
  rewrite (same_sent s u M), (same_arrived s u M) by assumption.
  destruct (copied_facts c n' Hcopied) as (_ & _ & E & _); rewrite E in *; auto.
Qed.

Lemma ready_too c needs : is_copied c (pc s c) = true -> does (op_of T c (pc s c)) = Local needs ->
  ready T s c needs = true -> ready U u c needs = true.
Proof.
  intros (_ & _ & _ & _ & Hnames & Hawait & _)%copied_facts Hop; destruct needs; trivial.
  - cbn; rewrite (same_unwaited s u M); eauto using uses_mark.
  - pose proof (queued_less c); cbn; unfold queued in *; lia.
  - now apply Hawait in Hop.
  - rewrite !quiet_ready, (same_pc s u M); intros H m d Hm Hto.
    destruct (sender_is_copied c _ m d Hm Hto) as (n & ? & Hcopied & <-).
    rewrite (same_sent s u M), (same_arrived s u M) by assumption.
    destruct (copied_facts c n Hcopied) as (_ & _ & E & _); rewrite E in *; auto.
Qed.

Lemma pops_too d : active T d = true -> polls (op_of T d (pc s d)) = true -> receives S d = true ->
  active U d && polls (op_of U d (pc u d)) = true.
Proof.
  intros Hd Hpolls Hreceives; rewrite (same_pc s u M); destruct (is_copied d (pc s d)) eqn:E.
  - now apply copied_facts in E as (_ & -> & -> & _).
  - now apply foreign_facts.
Qed.

(** Closes a field of [mirrors] that a step has changed at one point. *)
Ltac at_one_point Hkept :=
  destruct M; fields; unfold bump, set2, set;
  repeat match goal with
  | |- context [if ?c =? ?c' then _ else _] =>
      first [rewrite (copied_apart _ _ _) by assumption | destruct (Z.eqb_spec c c'); [subst|]]; cbv beta
  end;
  rewrite ?pos_next, ?Hkept; auto; try (apply Z.add_cancel_r; auto).

Lemma copied_step a s' : step T s a = Some s' -> is_copied (fst (actor s a)) (snd (actor s a)) = true ->
  exists u', step U u (image a) = Some u' /\ mirrors s' u'.
Proof.
  intros H Hcopied; destruct (copied_facts _ _ Hcopied) as (Hkept & Hactive & Hop & _ & _ & _ & Hreceives).
  pose proof not_jammed as Hfree; step_cases H; cbn [actor image step] in *; rewrite ?Hfifo in *; cbn [hd fst snd] in *;
    split_ands; unfold quota, loaded in *.
  - rewrite (same_pc s u M), Hop, Hdoes, Hactive, ready_too by assumption; eexists; split; [reflexivity|].
    split; intros; at_one_point Hkept; destruct aneeds as [|k' ?|k'| | |]; cbn [spend]; unfold set_place; auto;
      destruct (same_spec k k') as [<-|]; auto; f_equal; auto.
  - rewrite (same_pc s u M), Hop, Hdoes, Hactive, (same_chosen s u M) by assumption.
    replace (_ && _) with true by lia; eexists; split; [reflexivity|].
    destruct (am =? 0); split; intros; at_one_point Hkept.
  - rewrite (same_pc s u M), Hop, Hactive, Hfree, (same_chosen s u M), (same_sent s u M) by assumption.
    replace (_ <? _) with true; eexists; split; [reflexivity|].
    destruct (_ + 1 =? _); split; intros; at_one_point Hkept.
  - rewrite Hop, Hfree, (same_fetched s u M), (same_sent s u M) by assumption.
    replace (_ && _) with true by lia; eexists; split; [reflexivity|].
    split; intros; at_one_point Hkept; unfold count_up; destruct held_by; [destruct same|]; auto; f_equal; auto.
  - rewrite Hop, Hfree, (same_fetched s u M), (same_sent s u M), (same_arrived s u M), not_overtaking
      by (assumption || now apply negb_true_iff).
    replace (_ && _) with true; [eexists; split; [reflexivity|]|].
    + split; intros; [at_one_point Hkept ..| |]; fields.
      * destruct is_post; [|apply M]; updates; [|apply M].
        rewrite (same_fifo s u M); unfold carried; rewrite flat_map_app; cbn; now rewrite Hcopied.
      * unfold count_up; rewrite (same_unwaited s u M) by assumption; reflexivity.
    + pose proof (queued_less ad); unfold has_room in *; cbn [table_of pressure depth]; destruct pressure; lia.
  - destruct (in_fifo T s ac an ad R) as (? & ? & _); [rewrite Hfifo; apply in_eq|].
    rewrite (same_fifo s u M), Hfifo; cbn [carried flat_map]; rewrite Hcopied; cbn [app].
    rewrite pops_too by auto; eexists; split; [reflexivity|]; split; intros; at_one_point Hkept.
Qed.

Lemma actor_active a s' : step T s a = Some s' -> active T (fst (actor s a)) = true.
Proof.
  intros H; step_cases H; cbn [actor]; rewrite ?Hfifo; cbn [hd fst]; split_ands; trivial;
    apply (sent_real T s ac an R); destruct (reachable_stages T s ac an ad R) as (? & Hloaded & _); try lia.
  - unfold loaded in Hloaded; destruct fetches; lia.
  - destruct (in_fifo T s ac an ad R) as (_ & _ & ?); [rewrite Hfifo; apply in_eq | lia].
Qed.

(** The strand stays as it is, but for completing an idle operation. *)
Lemma foreign_step a s' : step T s a = Some s' -> is_copied (fst (actor s a)) (snd (actor s a)) = false ->
  mirrors s' u \/ exists c u', step U u (Execute c) = Some u' /\ mirrors s' u'.
Proof.
  intros H Hforeign; destruct (foreign_facts _ _ (actor_active a s' H) Hforeign) as (Hnames & Hidle & _).
  set (moved_on (f : client -> Z) (v : state) :=
    {| pc := f; chosen := chosen v; sent := sent v; fetched := fetched v; arrived := arrived v;
       popped := popped v; fifo := fifo v; unwaited := unwaited v; flag_value := flag_value v |}).
  assert (Hrest : mirrors (moved_on (pc s) s') u).
  { assert (Hcount : forall d x c k, (forall y, x = Some y -> owns y = false) -> owns (snd k) = true ->
                     unwaited u c k = count_up (unwaited s) (held_by d x) c k).
    { intros d [x|] c k Hx Hk; cbn; [destruct (same_spec k (d, x)) as [->|]|]; try now apply M.
      now rewrite Hx in Hk. }
    step_cases H; cbn [actor] in *; rewrite ?Hfifo in *; cbn [hd fst snd] in *;
      (split; intros; unfold moved_on; fields; try (apply Hcount; [intros; apply Hnames; unfold uses|]; tauto);
       try (updates; now apply M)).
    - updates; [|now apply M]; destruct aneeds; cbn [spend]; unfold set_place; try (now apply M);
        (destruct (same_spec k counter) as [->|]; [rewrite Hnames in *; [easy | eauto using uses_mark] | now apply M]).
    - rewrite (same_fifo s u M); destruct is_post; [updates|]; trivial.
      unfold carried; rewrite flat_map_app; cbn; now rewrite Hforeign, !app_nil_r.
    - rewrite (same_fifo s u M); updates; rewrite Hfifo; cbn; now rewrite Hforeign. }
  assert (Hpc : pc s' = pc s \/ exists c, actor s a = (c, pc s c) /\ pc s' = set (pc s) c (pc s c + 1)).
  { clear - H; step_cases H; cbn [actor]; try destruct (am =? 0); try destruct (_ + 1 =? _); eauto. }
  destruct Hpc as [E|(c & Hactor & E)]; [left; split; rewrite ?E; apply Hrest|].
  rewrite Hactor in Hidle; cbn [fst snd] in Hidle; pose proof (pos_next c (pc s c)) as Hnext.
  destruct (is_kept c (pc s c)); [right; destruct (Hidle eq_refl) as [Hactive Hop] | left].
  - exists c; cbn [step]; rewrite (same_pc s u M), Hop, Hactive; eexists; split; [reflexivity|].
    split; fields; try apply Hrest; intros; rewrite ?E; updates; now apply Hrest.
  - split; try apply Hrest; intros c'; rewrite E, (same_pc s u M); updates; lia.
Qed.

End Mirrored.

(** * Executions *)

Theorem strand_follows C :
  (forall s u, reachable T s -> mirrors s u -> reachable U u -> facts_hold U C u (given C)) ->
  forall s, reachable T s -> exists u, faithful U C u /\ mirrors s u.
Proof.
  intros Hgiven; induction 1 as [|s a s' R (u & F & M) H]; [eauto using faithful_initial, mirrors_initial|].
  assert (Hgo : forall b u', step U u b = Some u' -> mirrors s' u' -> exists u', faithful U C u' /\ mirrors s' u').
  { intros b u' Hstep M'; exists u'; split; [apply (faithful_step U C u b _ F Hstep) | assumption].
    apply (Hgiven s'); [|assumption|]; eapply leads_on; try eassumption; now apply faithful_reachable with C. }
  destruct (is_copied (fst (actor s a)) (snd (actor s a))) eqn:E.
  - destruct (copied_step s u R M a s' H E) as (u' & ? & ?); eauto.
  - destruct (foreign_step s u R M a s' H E) as [|(c & u' & ? & ?)]; eauto.
Qed.

(** * Violations *)

Section Violations.
Variables (s u : state).
Hypotheses (R : reachable T s) (M : mirrors s u).

Lemma write_mirrored c n w d x : writes_over T c n w d x -> owns (buffer x) = true ->
  writes_over U c (pos c n) w d x /\ label U c (pos c n) w = label T c n w /\
  some_landed U u c (pos c n) d = some_landed T s c n d /\ all_landed U u c (pos c n) d = all_landed T s c n d.
Proof.
  intros (Hc & Hn & Hw & Hd & Hoverlap) Howns; assert (Hcopied : is_copied c n = true).
  { apply (owned_is_copied c n (buffer x)); trivial; apply andb_prop in Hoverlap as [->%Z.eqb_eq _]; right; eauto. }
  destruct (copied_facts c n Hcopied) as (Hkept & ? & Hop & Hstep & _); apply (pos_rises c) in Hn; rewrite pos_zero in Hn.
  unfold writes_over, label, some_landed, all_landed, landed.
  rewrite Hop, Hstep, (same_pc s u M), (same_sent s u M), (same_arrived s u M), (same_popped s u M) by assumption.
  replace (pos c n <? pos c (pc s c)) with (n <? pc s c); [easy|]; pose proof (pos_before c n (pc s c) Hkept); lia.
Qed.

Lemma action_mirrored a c n x : enabled T s a -> actor s a = (c, n) -> uses (op_of T c n) x -> owns x = true ->
  is_copied c n = true /\ enabled U u (image a).
Proof.
  unfold enabled; destruct (step T s a) as [s'|] eqn:H; [intros _ E Hx Howns | easy].
  pose proof (actor_active s R a s' H) as Hc; pose proof (copied_step s u R M a s' H) as Hstep; rewrite E in *.
  pose proof (owned_is_copied c n x Hc Hx Howns) as Hcopied; now destruct (Hstep Hcopied) as (u' & -> & _).
Qed.

Lemma read_mirrored a c n r : enabled T s a -> reading s a = Some (c, n) -> reads (op_of T c n) = Some r ->
  owns (buffer (fst r)) = true -> enabled U u (image a) /\ reading u (image a) = Some (c, pos c n) /\
  op_of U c (pos c n) = op_of T c n /\ expected U c (pos c n) r = expected T c n r.
Proof.
  intros Ha Hreading Hr Howns.
  destruct (action_mirrored a c n (buffer (fst r))) as [(_ & _ & Hop & Hstep & _)%copied_facts ?]; trivial;
    [destruct a; cbn in *; congruence | left; eauto|].
  unfold expected; rewrite Hstep; repeat split; trivial.
  destruct a; inversion Hreading; cbn; now rewrite ?(same_pc s u M).
Qed.

Lemma landing_mirrored a c n d w : enabled T s a -> landing T s a = Some (c, n, d) -> writes (op_of T c n) = Some w ->
  owns (buffer (fst w)) = true -> enabled U u (image a) /\ landing U u (image a) = Some (c, pos c n, d) /\
  op_of U c (pos c n) = op_of T c n /\ label U c (pos c n) w = label T c n w.
Proof.
  intros Ha Hlanding Hw Howns.
  destruct (action_mirrored a c n (buffer (fst w))) as [Hcopied ?]; trivial; [|right; eauto|].
  { destruct a; cbn in *; try apply when_some in Hlanding as []; try destruct fifo as [|[]]; cbn; congruence. }
  destruct (copied_facts c n Hcopied) as (_ & _ & Hop & Hstep & _); unfold label; rewrite Hstep; repeat split; trivial.
  destruct a; try discriminate; cbn [landing image] in *.
  - injection Hlanding as -> <- <-; now rewrite (same_pc s u M), Hop.
  - apply when_some in Hlanding as [E [= -> -> ->]]; now rewrite Hop, E.
  - rewrite (same_fifo s u M); destruct (fifo s d0) as [|[]]; [discriminate|].
    injection Hlanding as -> -> ->; cbn; now rewrite Hcopied.
Qed.

End Violations.
End Projection.

(** A violation concerns one name, and the strand that owns it has the violation too. *)
Theorem violation_mirrored T s v : reachable T s -> v <> Deadlock -> violation T s v -> exists x,
  forall S owns u, check_strand T S owns = None -> owns x = true -> @mirrors T S owns s u -> violation (table_of T S) u v.
Proof.
  intros R Hv; destruct v; cbn [violation]; cbv zeta; [..|easy].
  1-2: intros (a & c & n & r & c' & n' & w' & Ha & Hreading & Hr & W & H); exists (buffer (fst r));
    intros S owns u K Howns M;
    destruct (read_mirrored K s u R M a c n r) as (? & ? & Hop & Hexpected); trivial;
    destruct (write_mirrored K s u M _ _ _ _ _ W Howns) as (? & Hlabel & Hsome & Hall);
    exists (@image T S a), c, (place_in T S c n), r, c', (place_in T S c' n'), w';
    now rewrite Hop, Hexpected, Hlabel, ?Hsome, ?Hall.
  - intros (a & c & n & d & w & c' & n' & w' & Ha & Hlanding & Hw & W & H); exists (buffer (fst w)).
    intros S owns u K Howns M; destruct (landing_mirrored K s u R M a c n d w) as (? & ? & Hop & Hfirst); trivial.
    destruct (write_mirrored K s u M _ _ _ _ _ W Howns) as (? & Hlabel & Hsome & _).
    exists (@image T S a), c, (place_in T S c n), d, w, c', (place_in T S c' n'), w'.
    now rewrite Hop, Hfirst, Hlabel, Hsome.
  - intros (c & k & Hc & Hop & H); exists (snd k); intros S owns u K Howns M; exists c, k.
    destruct (copied_facts K c (pc s c)) as (_ & ? & E & _); [eauto using (owned_is_copied K), uses_mark|].
    now rewrite (same_pc s u M), E, (same_unwaited s u M).
  - intros (c & k & (Hc & n & count & Hop) & H); exists (snd k); intros S owns u K Howns M; exists c, k.
    destruct (copied_facts K c n) as (_ & ? & E & _); [eauto 6 using (owned_is_copied K), uses_mark|].
    rewrite (same_unwaited s u M) by assumption; repeat split; trivial; exists (place_in T S c n), count; now rewrite E.
Qed.

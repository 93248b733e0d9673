(** A table has the executions of its unrolled form, but for the values of flags that nobody
    awaits, and each of its violations is one there too. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Flags Check Paces.
From Tallyproof.Soundness Require Import Steps Arithmetic Accepted.

Definition with_flags (s : state) (values : place -> Z) : state :=
  {| flag_value := values; pc := pc s; chosen := chosen s; sent := sent s; fetched := fetched s;
     arrived := arrived s; popped := popped s; fifo := fifo s; unwaited := unwaited s |}.

Definition unflagged (s : state) : state := with_flags s (fun _ => 0).

Lemma existsb_alike {A} (f g : A -> bool) l : (forall x, f x = g x) -> existsb f l = existsb g l.
Proof. intros H; induction l; cbn; congruence. Qed.

Definition scaled (k : Z) (l : Z * Z) : Z * Z := (k * fst l, snd l).

Lemma older_scaled k a b : 0 < k -> older (scaled k a) (scaled k b) = older a b.
Proof. unfold older; cbn [scaled fst snd]; nia. Qed.

Lemma plain_stretched k w : is_plain (stretched_write k w) = is_plain w.
Proof. now destruct w as [? []]. Qed.

Lemma fetches_stretched k o : fetches (stretched k o) = fetches o.
Proof. unfold fetches; cbn [stretched reads]; now destruct reads. Qed.

Section Unrolling.
Variables (T : table) (P : paces).
Notation U := (unrolled T P).

Lemma active_unrolled c : active U c = active T c.
Proof. unfold active, unrolled, pace; cbn [clients size]; nia. Qed.

Lemma in_common_round c n :
  n = n mod size U c + n / size U c * pace P c * size T c.
Proof. pose proof (Z_div_mod_eq_full n (size U c)); cbn [unrolled size] in *; lia. Qed.

Lemma op_unrolled c n : op_of U c n = stretched (stretch P c) (op_of T c n).
Proof. rewrite (in_common_round c n) at 2; now rewrite op_of_shift. Qed.

Lemma in_flight_unrolled s f c n d : in_flight U (with_flags s f) c n d = in_flight T s c n d.
Proof. unfold in_flight; now rewrite op_unrolled. Qed.

Lemma overtakes_unrolled s f c n d : overtakes U (with_flags s f) c n d = overtakes T s c n d.
Proof. apply existsb_alike; intros m; now rewrite in_flight_unrolled, !op_unrolled. Qed.

Lemma landing_unrolled s f a : landing U (with_flags s f) a = landing T s a.
Proof. destruct a; cbn [landing]; now rewrite ?op_unrolled. Qed.

Lemma landed_unrolled s f c n d :
  some_landed U (with_flags s f) c n d = some_landed T s c n d /\
  all_landed U (with_flags s f) c n d = all_landed T s c n d.
Proof. unfold some_landed, all_landed, landed; now rewrite op_unrolled. Qed.

Hypothesis paced : everywhere T (keeps_pace T P).

Lemma pace_facts c n : active T c = true -> let o := op_of T c n in
  0 < stretch P c /\ stretch P c * pace P c = common P /\ await_of o = None /\
  (forall r, reads o = Some r -> at_pace P c false (holder o, buffer (fst r)) = true) /\
  forall w d, writes o = Some w -> In d (receivers o) -> at_pace P c (negb (is_plain w)) (d, buffer (fst w)) = true.
Proof.
  intros Hc o; pose proof (paced c _ Hc (Z.mod_pos_bound n _ (active_size T c Hc))) as H.
  unfold keeps_pace in H; fold (op_of T c n) in H; fold o in H.
  apply andb_prop in H as [[[[?%Z.ltb_lt ?%Z.eqb_eq]%andb_prop Hawait]%andb_prop Hread]%andb_prop Hwrite].
  repeat split; trivial; [now destruct await_of | intros r E; now rewrite E in Hread|].
  intros w d E; rewrite E, forallb_forall in Hwrite; apply Hwrite.
Qed.

(** * The same executions *)

Lemma ready_unrolled s f c needs : does (op_of T c (pc s c)) = Local needs ->
  active T c && ready U (with_flags s f) c needs = active T c && ready T s c needs.
Proof.
  intros Hdoes; destruct (active T c) eqn:Hc; [|reflexivity]; destruct needs; try reflexivity.
  - destruct (pace_facts c (pc s c) Hc) as (_ & _ & H & _); unfold await_of, needs_of in H.
    now rewrite Hdoes in H.
  - cbn [andb ready]; f_equal; apply existsb_alike; intros n; rewrite op_unrolled.
    apply existsb_alike, in_flight_unrolled.
Qed.

Lemma when_unflagged guard x y : unflagged x = unflagged y ->
  option_map unflagged (when guard x) = option_map unflagged (when guard y).
Proof. destruct guard; cbn [when option_map]; congruence. Qed.

Lemma step_unrolled s f a :
  option_map unflagged (step U (with_flags s f) a) = option_map unflagged (step T s a).
Proof.
  destruct a as [c | c m | c | c n d | c n d | d]; cbn [step]; unfold quota, loaded;
    rewrite ?overtakes_unrolled, ?active_unrolled, ?op_unrolled, ?fetches_stretched;
    cbn [with_flags pc fifo stretched does]; try now apply when_unflagged.
  - destruct does eqn:Hdoes; trivial; rewrite ready_unrolled by assumption; now apply when_unflagged.
  - destruct does; trivial; now apply when_unflagged.
  - destruct (fifo s d) as [|[]]; trivial; now apply when_unflagged.
Qed.

Lemma step_followed s f a s' : step T s a = Some s' -> exists f', step U (with_flags s f) a = Some (with_flags s' f').
Proof.
  intros H; pose proof (step_unrolled s f a) as E; rewrite H in E.
  destruct (step U _ a) as [[]|]; [|discriminate]; injection E; intros; subst; now eexists.
Qed.

Lemma step_led s f a u : step U (with_flags s f) a = Some u -> exists s' f', step T s a = Some s' /\ u = with_flags s' f'.
Proof.
  intros H; pose proof (step_unrolled s f a) as E; rewrite H in E.
  destruct (step T s a) as [s'|] eqn:Hstep; [|discriminate].
  destruct (step_followed s f a s' Hstep) as [f' ?]; exists s', f'; split; congruence.
Qed.

Lemma reachable_unrolled s : reachable T s -> exists f, reachable U (with_flags s f).
Proof.
  induction 1 as [|s a s' _ [f IH] H]; [exists (flag_start T); constructor|].
  destruct (step_followed s f a s' H) as [f' ?]; exists f'; econstructor; eassumption.
Qed.

Lemma leads_unrolled s f u : leads_to U (with_flags s f) u -> exists s' f', leads_to T s s' /\ u = with_flags s' f'.
Proof.
  induction 1 as [|u a u' _ (s1 & f1 & IH & ->) (s2 & f2 & H & ->)%step_led]; eauto using leads_to.
Qed.

Lemma enabled_unrolled s f a : enabled T s a -> enabled U (with_flags s f) a.
Proof.
  unfold enabled; destruct (step T s a) as [s'|] eqn:H; [|easy]; now destruct (step_followed s f a s' H) as [? ->].
Qed.

(** * The same order of labels *)

Lemma step_of_unrolled c n : active T c = true -> step_of U c n = stretch P c * step_of T c n.
Proof.
  intros Hc; destruct (pace_facts c n Hc) as (_ & Hcommon & _); apply active_size in Hc.
  rewrite (in_common_round c n) at 2; unfold step_of at 1; cbn [unrolled period step_at].
  unfold step_of; rewrite Z.div_add, Z_mod_plus_full, <- Hcommon by lia; ring.
Qed.

Lemma label_unrolled c n w : active T c = true ->
  label U c n (stretched_write (stretch P c) w) = scaled (stretch P c) (label T c n w).
Proof.
  intros Hc; unfold label, scaled; rewrite step_of_unrolled by assumption.
  destruct w as [? []]; cbn [stretched_write fst snd]; f_equal; ring.
Qed.

Lemma expected_unrolled c n r : active T c = true ->
  expected U c n (fst r, stretch P c * snd r) = scaled (stretch P c) (expected T c n r).
Proof. intros Hc; unfold expected, scaled; rewrite step_of_unrolled by assumption; cbn [fst snd]; f_equal; ring. Qed.

(** A write that has to keep its order with an access of [c] is of the same pace. *)
Lemma rival_unrolled c adds c' n' w' d x : at_pace P c adds (d, buffer x) = true ->
  writes_over T c' n' w' d x -> negb adds || is_plain w' = true ->
  let w := stretched_write (stretch P c) w' in
  writes_over U c' n' w d x /\ label U c' n' w = scaled (stretch P c) (label T c' n' w').
Proof.
  intros Hpace (Hc' & Hn' & Hw & Hd & Hoverlap) Hconflict.
  destruct (pace_facts c' n' Hc') as (_ & _ & _ & _ & Hpace'); specialize (Hpace' w' d Hw Hd).
  assert (stretch P c = stretch P c') as ->.
  { apply andb_prop in Hoverlap as [E%Z.eqb_eq _]; unfold at_pace, stretch in *; rewrite E in Hpace.
    clear - Hpace Hpace' Hconflict; destruct pace_at; [f_equal|]; lia. }
  split; [|now apply label_unrolled].
  unfold writes_over; rewrite active_unrolled, op_unrolled; cbn [stretched writes]; now rewrite Hw.
Qed.

(** * The same violations *)

Lemma read_unrolled s a c n r c' n' w' : reachable T s -> enabled T s a -> reading s a = Some (c, n) ->
  reads (op_of T c n) = Some r -> writes_over T c' n' w' (holder (op_of T c n)) (fst r) ->
  exists r' w, reads (op_of U c n) = Some r' /\ holder (op_of U c n) = holder (op_of T c n) /\
    writes_over U c' n' w (holder (op_of T c n)) (fst r') /\
    (0 <= fst (expected T c n r) -> 0 <= fst (expected U c n r')) /\
    older (expected U c n r') (label U c' n' w) = older (expected T c n r) (label T c' n' w').
Proof.
  intros R Ha [Hc _]%(reading_begun T s a c n R Ha) Hr W.
  destruct (pace_facts c n Hc) as (Hstretch & _ & _ & Hpace & _).
  destruct (rival_unrolled c false _ _ _ _ _ (Hpace r Hr) W eq_refl) as [W' Hlabel].
  exists (fst r, stretch P c * snd r), (stretched_write (stretch P c) w').
  rewrite Hlabel, expected_unrolled, older_scaled, op_unrolled by assumption; cbn [stretched reads scaled fst].
  rewrite Hr; do 3 (split; [trivial|]); split; [clear - Hstretch; nia | reflexivity].
Qed.

Lemma violation_unrolled s f v : reachable T s -> violation T s v -> violation U (with_flags s f) v.
Proof.
  intros R; destruct v; cbn [violation]; cbv zeta.
  - intros (a & c & n & r & c' & n' & w' & Ha & Hreading & Hr & W & ? & ? & ?).
    destruct (read_unrolled s a c n r c' n' w') as (r' & w & ? & Hholder & ? & ? & Holder); trivial.
    exists a, c, n, r', c', n', w; rewrite Hholder, Holder, (proj2 (landed_unrolled _ _ _ _ _)).
    auto 8 using enabled_unrolled.
  - intros (a & c & n & r & c' & n' & w' & Ha & Hreading & Hr & W & ? & ?).
    destruct (read_unrolled s a c n r c' n' w') as (r' & w & ? & Hholder & ? & _ & Holder); trivial.
    exists a, c, n, r', c', n', w; rewrite Hholder, Holder, (proj1 (landed_unrolled _ _ _ _ _)).
    auto 8 using enabled_unrolled.
  - intros (a & c & n & d & w & c' & n' & w' & Ha & Hlanding & Hw & W & Hplain & ? & ?).
    destruct (step T s a) as [s'|] eqn:Hstep; [|easy].
    destruct (landing_lands T s a s' c n d R Hstep Hlanding) as (Hc & _ & Hd & _).
    destruct (pace_facts c n Hc) as (Hstretch & _ & _ & _ & Hpace).
    destruct (rival_unrolled c _ _ _ _ _ _ (Hpace w d Hw Hd) W) as [W' Hlabel]; [now rewrite negb_involutive|].
    exists a, c, n, d, (stretched_write (stretch P c) w), c', n', (stretched_write (stretch P c) w').
    rewrite landing_unrolled, Hlabel, label_unrolled, older_scaled, !plain_stretched by assumption.
    rewrite (proj1 (landed_unrolled _ _ _ _ _)), op_unrolled; cbn [stretched writes]; rewrite Hw.
    auto 8 using enabled_unrolled.
  - intros (c & k & H); exists c, k; now rewrite active_unrolled, op_unrolled.
  - intros (c & k & (Hc & n & count & Hwait) & H); exists c, k; split; [|exact H].
    split; [now rewrite active_unrolled | exists n, count; now rewrite op_unrolled].
  - intros (c & Hc & Hstuck); exists c; split; [now rewrite active_unrolled|].
    intros u (s' & f' & L & ->)%leads_unrolled; exact (Hstuck s' L).
Qed.

End Unrolling.

Theorem check_paces_sound T P : check_paces T P = None -> safe (unrolled T P) -> safe T.
Proof.
  intros Hpaced%each_operation_none Hsafe s v R V.
  destruct (reachable_unrolled T P Hpaced s R) as [f R'].
  exact (Hsafe _ v R' (violation_unrolled T P Hpaced s f v R V)).
Qed.

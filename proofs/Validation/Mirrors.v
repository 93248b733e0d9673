(** How the validator's [control] mirrors a state of the machine, part by part. *)

From Tallyproof Require Import Machine Traces Checker.Loops.
From Tallyproof.Soundness Require Import Steps Arithmetic.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control.
From Tallyproof.Validation Require Import Basics Ledgers.

(** * FIFOs *)

Definition copies (x : client * Z) (count : Z) : list (client * Z) := repeat x (Z.to_nat count).

Lemma copies_add x a b : 0 <= a -> 0 <= b -> copies x (a + b) = copies x a ++ copies x b.
Proof. intros; unfold copies; now rewrite Z2Nat.inj_add, repeat_app. Qed.

Lemma copies_length x count : 0 <= count -> Z.of_nat (length (copies x count)) = count.
Proof. unfold copies; rewrite repeat_length; lia. Qed.

Inductive batched : list (client * Z * Z) -> list (client * Z) -> Prop :=
| batched_none : batched [] []
| batched_more x count q l : 0 < count -> batched q l -> batched ((x, count) :: q) (copies x count ++ l).

Lemma batched_held q l : batched q l -> held q = Z.of_nat (length l).
Proof. induction 1; cbn [held]; rewrite ?app_length, ?Nat2Z.inj_add, ?copies_length; cbn; lia. Qed.

Lemma batched_join q l x count : 0 < count -> batched q l -> batched (join q x count) (l ++ copies x count).
Proof.
  intros Hcount.
  assert (Hone : forall count, 0 < count -> batched [(x, count)] (copies x count)).
  { intros; rewrite <- (app_nil_r (copies _ _)); auto using batched. }
  induction 1 as [|y more q l ? Hq IH]; [cbn; auto|]; cbn [join]; rewrite <- app_assoc.
  destruct Hq; [|auto using batched]; cbn [app]; destruct (same_spec y x) as [->|]; [|auto using batched].
  rewrite <- copies_add by lia; apply Hone; lia.
Qed.

Lemma batched_leave x all q l count : count <= all -> batched q l ->
  batched (leave ((x, all) :: q) count) (copies x (all - count) ++ l).
Proof.
  intros; cbn [leave]; destruct (Z.ltb_spec count all); [constructor; [lia | assumption]|].
  now replace (all - count) with 0 by lia.
Qed.

Lemma batched_absent q l x : batched q l ->
  existsb (fun batch => same (fst batch) x) q = false -> occurrences x l = 0.
Proof.
  induction 1 as [|y count q l _ _ IH]; [easy|]; cbn [existsb fst]; intros [Hy Hq%IH]%orb_false_elim.
  unfold copies; induction (Z.to_nat count); cbn [repeat app occurrences]; rewrite ?Hy; assumption.
Qed.

Lemma get_launch D c n to count c' n' d : get (launch D c n to count) c' n' d =
  get D c' n' d + if (c' =? c) && (n' =? n) && existsb (Z.eqb d) to then count else 0.
Proof.
  unfold launch; destruct (_ && _) eqn:E.
  - apply andb_prop in E as [[->%Z.eqb_eq ->%Z.eqb_eq]%andb_prop Hd%existsb_eqb].
    apply (fold_list_gives (fun D' => get D' c n d = get D c n d + count)).
    + intros D' ? (d' & <- & _)%in_map_back ?; look_up; [now destruct Hkey as (_ & _ & ->) | assumption].
    + right; eexists; split; [apply in_map_back; eauto|]; intros; cbv beta iota; look_up; tauto.
  - apply (fold_list_gives (fun D' => get D' c' n' d = get D c' n' d + 0)); [|lia].
    intros D' ? (d' & <- & Hd%existsb_eqb)%in_map_back ?; look_up; [|assumption].
    destruct Hkey as (? & ? & ->); lia.
Qed.

Section Mirrors.
Variable T : table.

(** * Counters *)

Definition tallied (B : dict (list (client * Z))) (u : client -> place -> Z) : Prop := forall k c,
  (forall count, In (c, count) (get B (fst k) (snd k) 0) -> count = u c k) /\
  (waiter T c k -> In (c, u c k) (get B (fst k) (snd k) 0) /\ u c k <= capacity T k).

Lemma tallied_fits B s : tallied B (unwaited s) -> ~ violation T s CounterOverflow.
Proof. intros H (c & k & [_ ?]%H & ?); lia. Qed.

Lemma adjust_tallies B B' u u' k f : tallied B u -> adjust T B k f = Fine B' ->
  (forall c k', u' c k' = if same k' k then f c (u c k') else u c k') -> tallied B' u'.
Proof.
  unfold adjust; intros H; destruct first_of as [[]|] eqn:Hfits; intros [= <-] Hu k' c.
  rewrite Hu; destruct (same_spec k' k) as [->|]; look_up; [| tauto | | apply H].
  - split.
    + intros count ([c' old] & [= -> <-] & ->%H)%in_map_back; reflexivity.
    + intros [Hin _]%H; eassert (Hnew : In (c, f c (u c k)) _); [|split; [exact Hnew|]].
      { apply in_map_back; now exists (c, u c k). }
      apply (first_of_none _ _ _ Hfits) in Hnew; cbn in Hnew; lia.
  - destruct k, k'; cbn in Hkey; intuition congruence.
Qed.

Definition raised (u : client -> place -> Z) (counter : option place) (count : Z) c k : Z :=
  u c k + match counter with Some k' => if same k k' then count else 0 | None => 0 end.

Lemma raised_next u u1 counter j : (forall c k, u1 c k = raised u counter j c k) ->
  forall c k, count_up u1 counter c k = raised u counter (j + 1) c k.
Proof. intros H c k; unfold count_up; rewrite H; unfold raised; destruct counter; [destruct same|]; lia. Qed.

Lemma raised_none u counter c k : u c k = raised u counter 0 c k.
Proof. unfold raised; destruct counter; [destruct same|]; lia. Qed.

Lemma raise_tallies B B' u u' counter count : tallied B u -> raise_by T B counter count = Fine B' ->
  (forall c k, u' c k = raised u counter count c k) -> tallied B' u'.
Proof.
  unfold raised; intros H Hraise Hu; destruct counter as [k|].
  - apply (adjust_tallies _ _ _ _ _ _ H Hraise); intros; rewrite Hu; destruct same; lia.
  - injection Hraise as <-; intros k c; rewrite Hu, Z.add_0_r; apply H.
Qed.

Lemma use_up_tallies B B' u c o needs : tallied B u -> does o = Local needs -> use_up T B c o = Fine B' ->
  tallied B' (set u c (spend (u c) needs)).
Proof.
  unfold use_up; intros H ->; destruct needs; cbn [spend].
  all: try (intros [= <-] k c'; updates; apply H).
  all: intros Hadjust; apply (adjust_tallies _ _ _ _ _ _ H Hadjust); intros c' k.
  all: unfold set_place; updates; destruct (same_spec k counter); congruence.
Qed.

Lemma first_tallies : first_below (clients T) (fun c => first_below (size T c) (overfull T c)) = None ->
  tallied (fold_ops T (fun _ => tt) (enlist T) (empty [])) (fun _ => start T).
Proof.
  intros Hfits k c.
  assert (Hstarts : forall count, In (c, count) (get (fold_ops T (fun _ => tt) (enlist T) (empty [])) (fst k) (snd k) 0) ->
    count = start T k).
  { apply (fold_ops_gives (fun B => forall count, In (c, count) (get B (fst k) (snd k) 0) -> count = start T k));
      [|now left].
    intros c' B i H count; unfold enlist; destruct does as [| |[|k'| | | |]]; auto.
    destruct (match get B _ _ _ with [] => _ | _ => _ end); auto; look_up; auto.
    replace k' with k by (destruct k, k'; cbn in Hkey; f_equal; tauto); intros [[= _ <-]|]; auto. }
  split; [exact Hstarts|]; intros (Hc & n & amount & Hwaits).
  destruct (in_rounds T c n Hc) as (i & _ & _ & Hi & _ & Hop); rewrite Hop in Hwaits; split.
  - eassert (exists count, In (c, count) _) as [count Hin]; [|rewrite <- (Hstarts count Hin); exact Hin].
    apply (fold_ops_gives (fun B => exists count, In (c, count) (get B (fst k) (snd k) 0))).
    + intros c' B j [count H]; exists count; unfold enlist; destruct does as [| |[|k'| | | |]] in |- *; auto.
      destruct (match get B _ _ _ with [] => _ | _ => _ end); auto; look_up; auto.
      destruct Hkey as (<- & <- & _); now right.
    + right; exists c, i; do 2 (split; [assumption|]); intros B; unfold enlist; rewrite Hwaits.
      destruct (get B _ _ _) as [|[last count] ?] eqn:E; [|destruct (Z.eqb_spec last c) as [->|]];
        [look_up | rewrite E | look_up]; cbn; eauto; tauto.
  - apply active_spec in Hc as [Hc _].
    pose proof (first_below_none _ _ (first_below_none _ _ Hfits c Hc) i Hi) as H.
    unfold overfull in H; rewrite Hwaits in H; now destruct (Z.ltb_spec (capacity T k) (start T k)).
Qed.

(** * Flags *)

Definition flagged (F : dict (option Z)) (values : place -> Z) : Prop := forall f, flag_now T F f = values f.

Definition after_store (values : place -> Z) (c n d : Z) : place -> Z :=
  match stores (op_of T c n) with
  | Some (f, value) => set_place values (d, f) (in_round T c n (d, f) value)
  | None => values
  end.

Lemma store_again values values1 c n d (again : bool) :
  (forall f, values1 f = if again then after_store values c n d f else values f) ->
  forall f, after_store values1 c n d f = after_store values c n d f.
Proof.
  intros H f; specialize (H f); revert H; unfold after_store, set_place.
  destruct stores as [[]|]; [destruct same|]; now destruct again.
Qed.

Lemma store_flags F values values' c n d : flagged F values ->
  (forall f, values' f = after_store values c n d f) -> flagged (store_flag T F (op_of T c n) c n d) values'.
Proof.
  intros H Hvalues f; rewrite Hvalues; unfold store_flag, after_store; destruct stores as [[]|]; [|apply H].
  unfold flag_now, set_place, same; cbn [fst snd]; look_up; destruct (_ && _) eqn:?; try lia; apply H.
Qed.

(** * The whole *)

Definition progressed (P : dict progress) (pcs : client -> Z) (choices injections : client -> Z -> Z) : Prop :=
  forall c, get P c 0 0 = {| next := pcs c; decided := choices c (pcs c); injected := injections c (pcs c) |}.

(** Of the copies for each destination that operations which pass [test] have injected, so many are not [past] a stage. *)
Definition underway (test : op -> bool) (D : dict Z) (injections : client -> Z -> Z)
    (past : client -> Z -> client -> Z) : Prop := forall c n d,
  get D c n d = if test (op_of T c n) && goes_to (op_of T c n) d then injections c n - past c n d else 0.

Definition overfills_only (J : option client) (fifos : client -> list (client * Z)) : Prop :=
  forall d, J <> Some d -> 0 <= d < clients T -> Z.of_nat (length (fifos d)) <= depth T d.

Record mirrors (K : control) (s : state) : Prop := {
  mirrors_progress : progressed (progresses K) (pc s) (chosen s) (sent s);
  mirrors_flying : underway (fun _ => true) (flying K) (sent s) (arrived s);
  mirrors_unfetched : underway fetches (unfetched K) (sent s) (fetched s);
  mirrors_queues : forall d, batched (get (queues K) d 0 0) (fifo s d);
  mirrors_jam : overfills_only (jam K) (fifo s);
  mirrors_pending : tallied (pending K) (unwaited s);
  mirrors_flags : flagged (stored K) (flag_value s) }.

Lemma first_mirrors K : first_control T = Fine K -> mirrors K (initial T).
Proof.
  unfold first_control; intros H; went_well H; destruct first_below eqn:Hfits; [easy|]; injection H as <-.
  split; cbn; try easy; try (intros c n d; now destruct (_ && _)); auto using batched, first_tallies.
  intros d _ Hd; cbn; apply Z.leb_le; revert d Hd; now apply all_below_spec.
Qed.

Lemma underway_launch test D injections injections' past c n count : underway test D injections past ->
  (forall c' n', injections' c' n' = injections c' n' + if (c' =? c) && (n' =? n) then count else 0) ->
  underway test (if test (op_of T c n) then launch D c n (targets (op_of T c n)) count else D) injections' past.
Proof.
  intros H Hsent c' n' d; rewrite Hsent; destruct ((c' =? c) && (n' =? n)) eqn:E.
  - assert (c' = c /\ n' = n) as [-> ->] by lia.
    destruct (test _) eqn:Htest; rewrite ?get_launch, H, ?E, Htest; [|reflexivity].
    unfold goes_to; destruct existsb; cbn [andb]; lia.
  - destruct (test (op_of T c n)); rewrite ?get_launch, H, ?E; cbn [andb]; now rewrite !Z.add_0_r.
Qed.

Definition bumped (past : client -> Z -> client -> Z) (c n d count c' n' d' : Z) : Z :=
  past c' n' d' + if (c' =? c) && (n' =? n) && (d' =? d) then count else 0.

Lemma bumped_next past past1 c n d j : (forall c' n' d', past1 c' n' d' = bumped past c n d j c' n' d') ->
  forall c' n' d', bump past1 c n d c' n' d' = bumped past c n d (j + 1) c' n' d'.
Proof. intros H *; updates; rewrite H; unfold bumped; each_if; lia. Qed.

Lemma bumped_none past c n d c' n' d' : past c' n' d' = bumped past c n d 0 c' n' d'.
Proof. unfold bumped; destruct (_ && _); lia. Qed.

Lemma bumped_here past c n d j : bumped past c n d j c n d = past c n d + j.
Proof. unfold bumped; now rewrite !Z.eqb_refl. Qed.

Lemma underway_pass test D injections past past' c n d count : underway test D injections past ->
  test (op_of T c n) && goes_to (op_of T c n) d = true ->
  (forall c' n' d', past' c' n' d' = bumped past c n d count c' n' d') ->
  underway test (put D c n d (get D c n d - count)) injections past'.
Proof.
  intros H Hgoes Hpast c' n' d'; rewrite Hpast; look_up; rewrite H.
  - destruct Hkey as (-> & -> & ->); rewrite Hgoes, bumped_here; lia.
  - unfold bumped; destruct (test (op_of T c' n') && _); [destruct (_ && (d' =? d)) eqn:?|]; lia.
Qed.

Lemma not_jammed s : (pressure T = Network -> overfills_only None (fifo s)) -> jammed T s = false.
Proof.
  unfold jammed; destruct pressure; [intros H | easy]; apply not_true_iff_false.
  intros (d & Hd%in_range & Hfull)%existsb_exists; specialize (H eq_refl d ltac:(easy) Hd).
  unfold queued in Hfull; lia.
Qed.

Lemma flowing_fits K s u : mirrors K s -> flowing K = Fine u -> overfills_only None (fifo s).
Proof. unfold flowing; intros H%mirrors_jam; now destruct jam. Qed.

Lemma turn_spec K s c n p : mirrors K s -> turn T K c n = Fine p ->
  active T c = true /\ n = pc s c /\ p = get (progresses K) c 0 0.
Proof.
  unfold turn; intros Hp%mirrors_progress H; went_well H; injection H as <-.
  rewrite Hp in *; cbn [next] in *; repeat split; lia.
Qed.

Lemma backlog_spec K s c k there : mirrors K s -> backlog K c k = Fine there -> there = unwaited s c k.
Proof.
  unfold backlog; intros H%mirrors_pending; destruct first_of as [[c' count]|] eqn:E; intros [= <-].
  apply first_of_some in E as [Hin Hc%Z.eqb_eq]; cbn in Hc; subst c'; now apply H.
Qed.

(** A client that comes to an operation has chosen and sent nothing for it. *)
Lemma untouched s c : reachable T s -> chosen s c (pc s c + 1) = 0 /\ sent s c (pc s c + 1) = 0.
Proof. intros R; destruct (reachable_quota T s c (pc s c + 1) R) as (_ & ? & ? & ? & ? & _); lia. Qed.

(** * The order of traffic *)

Definition delivered (s : state) (c n d : Z) : Prop := n < pc s c /\ in_flight T s c n d = false.
Definition orderly (L : dict ledger) (s : state) : Prop := covers T (size T) (habits T) (traffic T) (delivered s) L.

Lemma delivered_stays s s' c n d : leads_to T s s' -> delivered s c n d -> delivered s' c n d.
Proof.
  unfold delivered, in_flight; intros G%leads_grows [? ?]; rewrite (sent_final _ _ G) by assumption.
  pose proof (pc_grows _ _ G c); pose proof (arrived_grows _ _ G c n d); lia.
Qed.

Lemma has_arrived_spec K s c n d : mirrors K s -> has_arrived K c n d = true -> delivered s c n d.
Proof.
  unfold has_arrived, delivered, in_flight; intros H; rewrite (mirrors_progress _ _ H), (mirrors_flying _ _ H).
  cbn [next andb]; destruct goes_to; lia.
Qed.

Lemma ever_spec test c n : active T c = true -> test (op_of T c n) = true -> ever T test c = true.
Proof.
  intros Hc H; destruct (in_rounds T c n Hc) as (i & _ & _ & Hi & _ & Hop); unfold ever.
  destruct all_below eqn:E; [|reflexivity]; apply all_below_spec with (i := i) in E; [|assumption].
  now rewrite <- Hop, H in E.
Qed.

(** Whether the ledger [c y z] is one of those that keep the traffic of [o] to [d]. *)
Definition kept_in (c y z : Z) (o : op) (d : client) : Prop :=
  y = d /\ z = 0 /\ is_ordered o = true \/ y = d /\ z = 1 /\ ever T is_fenced c = true \/
  y = 0 /\ z = 2 /\ ever T is_quiet c = true.

Lemma all_arrived_spec K L L' s c n y z why : mirrors K s -> orderly L s -> active T c = true ->
  all_arrived T K n why L c y z = Fine L' -> orderly L' s /\
  forall m d, 0 <= m < n -> goes_to (op_of T c m) d = true -> kept_in c y z (op_of T c m) d -> delivered s c m d.
Proof.
  intros HK HL Hc H; eapply demand_met in H as [HL' Hdone]; [|intros *; apply has_arrived_spec, HK | exact HL].
  split; [exact HL'|]; intros m d Hm Hd%goes_to_in Hkept.
  apply (Hdone c m d (m, 0)); [| apply older_false; cbn; lia | reflexivity].
  destruct (in_rounds T c m Hc) as (i & r & Em & Hi & Hr & Hop); rewrite Hop in *.
  exists i, (i, 0); do 2 (split; [assumption|]); split; [|exists r; cbn; rewrite <- Em; repeat split; lia].
  unfold traffic, habits; cbn [fst snd]; rewrite !in_app_iff.
  destruct Hkept as [(-> & -> & ->) | [(-> & -> & ->) | (-> & -> & ->)]];
    [left | right; left | right; right]; apply in_map_back; eauto.
Qed.

Lemma in_order_spec K L L' s c n d : mirrors K s -> orderly L s -> active T c = true ->
  in_order T K L (op_of T c n) c n d = Fine L' ->
  orderly L' s /\ forall s1, leads_to T s s1 -> overtakes T s1 c n d = false.
Proof.
  intros HK HL Hc H.
  enough (orderly L' s /\ forall m, 0 <= m < n -> stays_behind (op_of T c n) (op_of T c m) = true ->
    goes_to (op_of T c m) d = true -> delivered s c m d) as [? Hdone].
  { split; [assumption|]; intros s1 Hleads; apply overtakes_false; intros m Hm Hbehind Hgoes.
    destruct (delivered_stays _ _ _ _ _ Hleads (Hdone m Hm Hbehind Hgoes)) as [_ Hflight].
    unfold in_flight in Hflight; lia. }
  unfold in_order in H; unfold stays_behind; destruct is_fenced eqn:Hfenced; [|destruct is_ordered].
  3: now injection H as <-.
  all: destruct (all_arrived_spec _ _ _ _ _ _ _ _ _ HK HL Hc H) as [? Hdone]; split; [assumption|].
  all: intros; apply Hdone; unfold kept_in; eauto 7 using ever_spec.
Qed.

Lemma met_spec K L L' s c needs : mirrors K s -> orderly L s -> active T c = true ->
  does (op_of T c (pc s c)) = Local needs -> met T K L c (pc s c) needs = Fine L' ->
  orderly L' s /\ ready T s c needs = true /\ forall k, needs = Resets k -> unwaited s c k <= 0.
Proof.
  intros HK HL Hc Hdoes H; destruct needs; cbn [met] in H; went_well H.
  1-5: injection H as <-; split; [assumption|]; cbn [ready].
  - easy.
  - now rewrite <- (backlog_spec _ _ _ _ _ HK ltac:(eassumption)).
  - split; [reflexivity|]; intros k [= <-]; rewrite <- (backlog_spec _ _ _ _ _ HK ltac:(eassumption)); lia.
  - unfold queued; now rewrite <- (batched_held _ _ (mirrors_queues _ _ HK c)).
  - now rewrite <- (mirrors_flags _ _ HK).
  - destruct (all_arrived_spec _ _ _ _ _ _ _ _ _ HK HL Hc H) as [? Hdone]; split; [assumption|].
    split; [|easy]; apply quiet_ready; intros m d Hm Hgoes; destruct (Hdone m d Hm Hgoes) as [_ Hflight].
    + right; right; repeat split; apply (ever_spec _ c (pc s c) Hc); unfold is_quiet; now rewrite Hdoes.
    + unfold in_flight in Hflight; lia.
Qed.

End Mirrors.

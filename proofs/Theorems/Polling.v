(** Where clients poll at every blocking operation, the network can always be emptied. *)

From Coq Require Import Inverse_Image RelationClasses.
From Tallyproof.Theorems Require Import Protocols Executions.

(** Goals that can each be reached, and that stay reached, can be reached together. *)
Lemma reach_all {A} (R : state -> state -> Prop) `{PreOrder _ R} (goal : A -> state -> Prop) l s :
  (forall x s1 s2, R s1 s2 -> goal x s1 -> goal x s2) ->
  (forall x s1, In x l -> R s s1 -> exists s2, R s1 s2 /\ goal x s2) ->
  exists s', R s s' /\ forall x, In x l -> goal x s'.
Proof.
  intros Hstays. induction l as [|x l IH]; intros Hreach; [now exists s|].
  destruct IH as (s1 & Hs1 & Hall); [auto with datatypes|].
  destruct (Hreach x s1) as (s2 & Hs2 & Hx); auto with datatypes.
  exists s2. split; [now transitivity s1|]. intros y [<-|Hy]; eauto.
Qed.

(** A goal can be reached if there is always a way to get nearer to it. *)
Lemma reach_by_descent (R : state -> state -> Prop) `{PreOrder _ R} (goal :
  state -> Prop) distance s :
  (forall s1, R s s1 -> exists s2, R s1 s2 /\ (goal s2 \/ 0 <= distance s2 < distance s1)) ->
  exists s', R s s' /\ goal s'.
Proof.
  intros Hnearer.
  enough (Hfrom : forall s1, R s s1 -> exists s', R s s' /\ goal s') by now apply (Hfrom s).
  intros s1. induction s1 as [s1 IH] using
    (well_founded_ind (wf_inverse_image _ _ _ distance (Z.lt_wf 0))).
  intros Hs1. destruct (Hnearer s1 Hs1) as (s2 & Hs2 & Hgain).
  assert (R s s2) by now transitivity s1. destruct Hgain; eauto.
Qed.

Global Instance leads_order T : PreOrder (leads_to T).
Proof. split; [exact (leads_here T) | exact (leads_trans T)]. Qed.

Section Polling.
Variable T : table.
Hypothesis Hformed : well_formed T.
Hypothesis Hpolls : polls_everywhere T.

(** Executions that inject nothing, and those that do not move the network either. *)
Definition settles (s s' : state) : Prop := leads_to T s s' /\ sent s' = sent s.
Definition idles (s s' : state) : Prop :=
  settles s s' /\ arrived s' = arrived s /\ forall d, queued s' d <= queued s d.

Instance settles_order : PreOrder settles.
Proof. split; [now split|]. intros s1 s2 s3 [] []. split; [now transitivity s2 | congruence]. Qed.

Instance idles_order : PreOrder idles.
Proof.
  split; [now split|]. intros s1 s2 s3 (? & ? & ?) (? & ? & ?).
  split; [now transitivity s2|]. split; [congruence|]. intros d. now transitivity (queued s2 d).
Qed.

Lemma settles_reachable s s' : reachable T s -> settles s s' -> reachable T s'.
Proof. intros Hs [Hleads _]. exact (leads_trans T _ _ _ Hs Hleads). Qed.

Lemma receiver_valid s c n d : reachable T s -> 0 < sent s c n ->
  is_post (op_of T c n) = true -> goes_to (op_of T c n) d = true ->
  posted_to T d /\ active T d = true /\ 1 <= depth T d.
Proof.
  intros Hs Hsent Hpost Hto. assert (Hactive : active T c = true) by now apply (sent_real T s c n).
  split; [now exists c, n|]. pose proof (operands_valid T Hformed c n Hactive) as Hvalid.
  apply goes_to_in in Hto. unfold is_post in Hpost. destruct does; try discriminate. now apply Hvalid.
Qed.

Lemma owner_valid s d : reachable T s -> fifo s d <> [] -> posted_to T d /\ active T d = true.
Proof.
  intros Hs Hfull. destruct (fifo s d) as [|[c n] rest] eqn:Hfifo; [easy|].
  destruct (in_fifo T s c n d Hs) as (? & ? & ?); [rewrite Hfifo; now left|].
  destruct (receiver_valid s c n d); easy || lia.
Qed.

Lemma local_step s c : active T c = true ->
  blocks (op_of T c (pc s c)) = false -> polls (op_of T c (pc s c)) = false ->
  exists s', idles s s' /\ pc s' c = pc s c + 1.
Proof.
  intros Hactive Hblocks Hpoll. destruct (step T s (Execute c)) as [s'|] eqn:Hstep.
  - exists s'. pose proof (leads_step T _ _ _ Hstep). cbn [step] in Hstep.
    destruct does; try easy. split_guards. split; [easy|]. fields. now updates.
  - cbn [step] in Hstep. rewrite Hactive in Hstep. unfold blocks in Hblocks. now destruct does as [| |[]].
Qed.

Lemma reach_poll s d : posted_to T d -> active T d = true ->
  exists s', idles s s' /\ polls (op_of T d (pc s' d)) = true.
Proof.
  intros Hposted Hactive. destruct (Hpolls d Hposted) as [[n Hn] Hblocking].
  assert (Hsize : 0 < size T d) by now apply active_spec.
  apply (reach_by_descent idles _ (fun s => (n - pc s d) mod size T d)). intros s1 _.
  destruct (polls (op_of T d (pc s1 d))) eqn:Hpoll; [exists s1; split; [easy | auto]|].
  destruct (local_step s1 d) as (s2 & Hs2 & Hpc); auto.
  { destruct (blocks _) eqn:Hblocks; [|easy]. now rewrite Hblocking in Hpoll. }
  exists s2. split; [easy|]. right.
  pose proof (Z.mod_pos_bound (n - pc s1 d) _ Hsize) as Hbound.
  pose proof (Z.div_mod (n - pc s1 d) (size T d) ltac:(lia)) as Hsplit.
  set (ahead := (n - pc s1 d) mod size T d) in *. set (laps := (n - pc s1 d) / size T d) in *.
  assert (ahead <> 0).
  { intros Hzero. unfold op_of in *. replace n with (pc s1 d + laps * size T d) in Hn by lia.
    rewrite Z.mod_add in Hn by lia. congruence. }
  rewrite <- (Z.mod_unique _ _ laps (ahead - 1)); lia.
Qed.

Lemma empty_fifo s d : reachable T s -> exists s', idles s s' /\ queued s' d <= 0.
Proof.
  intros Hs. destruct (fifo s d) eqn:Hfirst; [exists s; unfold queued; now rewrite Hfirst|].
  destruct (owner_valid s d Hs) as [Hposted Hactive]; [congruence|].
  apply (reach_by_descent idles _ (fun s => queued s d)). intros s1 _.
  destruct (reach_poll s1 d Hposted Hactive) as (s2 & Hs2 & Hpoll).
  destruct (step T s2 (Pop d)) as [s3|] eqn:Hstep.
  - pose proof (leads_step T _ _ _ Hstep). exists s3. cbn in Hstep.
    destruct (fifo s2 d) as [|[c n] rest] eqn:Hfifo; [easy|]. split_guards. split.
    + transitivity s2; [easy|]. repeat split; [easy|]. intros d'. unfold queued. fields.
      updates; rewrite ?Hfifo; cbn [length]; lia.
    + right. destruct Hs2 as (_ & _ & Hfewer). specialize (Hfewer d). unfold queued in *. fields.
      rewrite Hfifo in Hfewer. cbn [length] in Hfewer. updates; lia.
  - exists s2. split; [easy|]. left. cbn in Hstep. rewrite Hactive, Hpoll in Hstep.
    unfold queued. now destruct (fifo s2 d) as [|[]].
Qed.

Lemma empty_fifos s : reachable T s -> exists s', idles s s' /\ forall d, fifo s' d = [].
Proof.
  intros Hs.
  destruct (reach_all idles (fun d s => queued s d <= 0) (range (clients T)) s)
    as (s' & Hs' & Hall).
  - intros d s1 s2 (_ & _ & Hfewer). specialize (Hfewer d). lia.
  - intros d s1 _ [Hs1 _]. eauto using empty_fifo, settles_reachable.
  - exists s'. split; [easy|]. intros d. destruct (fifo s' d) eqn:Hfifo; [easy|].
    destruct (owner_valid s' d) as [_ Hactive%active_spec];
      [apply (settles_reachable s), Hs'; easy | congruence|].
    specialize (Hall d). unfold queued in Hall. rewrite in_range, Hfifo in Hall.
    cbn [length] in Hall. lia.
Qed.

Lemma empty_not_jammed s : (forall d, fifo s d = []) -> jammed T s = false.
Proof.
  intros Hempty. unfold jammed. destruct (pressure T); [|easy].
  apply not_true_is_false. intros (d & Hd%in_range & Hover%Z.ltb_lt)%existsb_exists.
  unfold queued in Hover. rewrite Hempty in Hover. pose proof (depth_natural T Hformed d Hd).
  cbn in Hover. lia.
Qed.

Definition delivered (c : client) (n : Z) (d : client) (s : state) : Prop :=
  goes_to (op_of T c n) d = true -> sent s c n <= arrived s c n d.

Lemma delivered_stays c n d s s' : settles s s' -> delivered c n d s -> delivered c n d s'.
Proof.
  intros [Hleads Hsent] Hdone Hto. specialize (Hdone Hto). rewrite Hsent.
  pose proof (arrived_grows _ _ (leads_grows T _ _ Hleads) c n d). lia.
Qed.

Lemma load_one s c n d : reachable T s -> (forall d, fifo s d = []) ->
  goes_to (op_of T c n) d = true -> arrived s c n d < sent s c n ->
  exists s', settles s s' /\ fifo s' = fifo s /\ arrived s' = arrived s /\
             arrived s c n d < loaded T s' c n d.
Proof.
  intros Hs Hempty Hto Hbehind.
  destruct (Z_lt_le_dec (arrived s c n d) (loaded T s c n d)) as [|Hunloaded]; [now exists s|].
  destruct (reachable_stages T s c n d Hs) as (_ & Hbounds & _). unfold loaded in *.
  destruct (fetches (op_of T c n)) eqn:Hfetches; [|lia].
  destruct (step T s (Fetch c n d)) as [s'|] eqn:Hstep.
  - exists s'. pose proof (leads_step T _ _ _ Hstep). cbn in Hstep. split_guards.
    repeat split; [easy|]. fields. updates; lia.
  - cbn in Hstep.
    rewrite Hto, Hfetches, empty_not_jammed, (proj2 (Z.ltb_lt _ _)) in Hstep; easy || lia.
Qed.

Lemma deliver_next s c n d : reachable T s -> (forall m, 0 <= m < n -> delivered c m d s) ->
  exists s', settles s s' /\ delivered c n d s'.
Proof.
  intros Hs Hearlier. apply (reach_by_descent settles _ (fun s => sent s c n - arrived s c n d)).
  intros s1 Hs1. destruct (goes_to (op_of T c n) d) eqn:Hto;
    [|exists s1; split; [easy|]; left; unfold delivered; congruence].
  destruct (Z_lt_le_dec (arrived s1 c n d) (sent s1 c n)) as [Hbehind|];
    [|exists s1; split; [easy | now left]].
  pose proof (settles_reachable s s1 Hs Hs1) as Hreach1.
  destruct (empty_fifos s1 Hreach1) as (s2 & (Hs2 & Harrived2 & _) & Hempty).
  destruct (load_one s2 c n d) as (s3 & Hs3 & Hfifo & Harrived3 & Hloaded);
    eauto using settles_reachable; [now rewrite Harrived2, (proj2 Hs2)|].
  rewrite <- Hfifo in Hempty. rewrite <- Harrived3 in Hloaded.
  assert (Hs13 : settles s1 s3) by now transitivity s2.
  assert (Hfirst : overtakes T s3 c n d = false).
  { apply overtakes_false. intros m Hm _. change (delivered c m d s3).
    eauto using delivered_stays. }
  assert (Hroom : negb (is_post (op_of T c n)) || has_room T s3 d = true).
  { destruct (is_post _) eqn:Hpost; [|easy]. pose proof (arrived_sent T s1 c n d Hreach1).
    destruct (receiver_valid s1 c n d) as (_ & _ & Hdepth); auto; [lia|].
    unfold has_room, queued. rewrite Hempty. destruct (pressure T); [easy|]. apply Z.ltb_lt. cbn.
    lia. }
  destruct (step T s3 (Arrive c n d)) as [s4|] eqn:Hstep.
  - exists s4. pose proof (leads_step T _ _ _ Hstep). cbn in Hstep. split_guards.
    split; [now transitivity s3|]. right. fields. rewrite Harrived3, Harrived2, (proj2 Hs13).
    updates; lia.
  - cbn in Hstep. now rewrite Hto, empty_not_jammed, Hfirst, Hroom, (proj2 (Z.ltb_lt _ _)) in Hstep.
Qed.

Lemma deliver_lane s c d : reachable T s -> forall n, 0 <= n ->
  exists s', settles s s' /\ forall m, 0 <= m < n -> delivered c m d s'.
Proof.
  intros Hs. apply natlike_ind; [exists s; split; [easy | lia]|].
  intros n _ (s1 & Hs1 & Hearlier).
  destruct (deliver_next s1 c n d) as (s2 & Hs2 & Hnext); eauto using settles_reachable.
  exists s2. split; [now transitivity s1|]. intros m Hm.
  destruct (Z.eq_dec m n) as [->|]; [easy|]. apply delivered_stays with s1, Hearlier; easy || lia.
Qed.

Lemma reach_rest s : reachable T s -> exists s', settles s s' /\ at_rest T s'.
Proof.
  intros Hs.
  set (lanes c := map (pair c) (flat_map (fun n => targets (op_of T c n)) (range (pc s c + 1)))).
  destruct (reach_all settles
    (fun '(c, d) s' => forall n, 0 <= n < pc s c + 1 -> delivered c n d s')
              (flat_map lanes (range (clients T))) s) as (s1 & Hs1 & Hall).
  { intros [c d]. eauto using delivered_stays. }
  { intros [c d] s1 _ Hs1. pose proof (pc_nonneg T s c Hs).
    apply deliver_lane; [eauto using settles_reachable | lia]. }
  destruct (empty_fifos s1) as (s2 & [Hs2 _] & Hempty); [eauto using settles_reachable|].
  assert (Hsettles : settles s s2) by now transitivity s1.
  exists s2. split; [easy|]. split; [|easy]. intros c n d Hto.
  pose proof (arrived_sent T s2 c n d (settles_reachable s s2 Hs Hsettles)) as Hbounds.
  destruct (Z_lt_le_dec 0 (sent s c n)) as [Hsent|]; [|rewrite (proj2 Hsettles) in *; lia].
  apply (sent_real T _ _ _ Hs) in Hsent as [Hactive%active_spec Hn].
  enough (Hdone : delivered c n d s2) by (specialize (Hdone Hto); lia).
  apply delivered_stays with s1, (Hall (c, d)); [easy | | lia].
  apply in_flat_map. exists c. split; [now apply in_range|]. apply in_map, in_flat_map.
  exists n. rewrite in_range, <- goes_to_in. split; [lia | easy].
Qed.

(** With the FIFOs empty, an instance that knows how much to inject can inject it all. *)
Lemma finish_injecting s c : reachable T s -> active T c = true ->
  0 < quota T s c (pc s c) -> exists s', leads_to T s s' /\ pc s c < pc s' c.
Proof.
  intros Hs Hactive Hquota. set (n := pc s c) in *.
  apply (reach_by_descent (leads_to T) _ (fun s1 => quota T s c n - sent s1 c n)). intros s1 Hs1.
  destruct (empty_fifos s1) as (s2 & [[Hs2 Hsent] _] & Hempty);
    [exact (leads_trans T _ _ _ Hs Hs1)|].
  assert (Hs02 : leads_to T s s2) by now transitivity s1.
  pose proof (leads_grows T _ _ Hs02) as Hgrows. pose proof (pc_grows _ _ Hgrows c).
  destruct (Z_lt_le_dec n (pc s2 c)); [eauto|]. assert (Hpc : pc s2 c = n) by lia.
  assert (Hsame : quota T s2 c n = quota T s c n).
  { unfold quota in *. destruct does; try easy. now apply (chosen_stays T). }
  destruct (reachable_quota T s2 c n (leads_trans T _ _ _ Hs Hs02)) as (? & ? & _ & ? & _ & ? & _).
  destruct (step T s2 (Inject c)) as [s3|] eqn:Hstep.
  - exists s3. split; [now apply leads_on with s2 (Inject c)|]. right.
    cbn in Hstep. split_guards. fields. rewrite <- Hsent, Hpc in *. updates; lia.
  - cbn in Hstep.
    rewrite Hactive, empty_not_jammed, Hpc, (proj2 (Z.ltb_lt _ _)) in Hstep; easy || lia.
Qed.

Theorem progress_or_starved s c : reachable T s -> active T c = true ->
  exists s', leads_to T s s' /\ (pc s c < pc s' c \/ pc s' c = pc s c /\ starved T s' c).
Proof.
  intros Hs Hactive. destruct (reach_rest s Hs) as (s1 & [Hs1 _] & Hquiet).
  pose proof (leads_trans T _ _ _ Hs Hs1) as Hreach.
  pose proof (pc_grows _ _ (leads_grows T _ _ Hs1) c).
  destruct (Z_lt_le_dec (pc s c) (pc s1 c)); [eauto|]. replace (pc s c) with (pc s1 c) by lia.
  enough (starved T s1 c \/ exists s2, leads_to T s1 s2 /\ pc s1 c < pc s2 c) as [|(s2 & ? & ?)];
    [eauto | exists s2; split; [now transitivity s1 | auto] |].
  destruct (step T s1 (Execute c)) as [s2|] eqn:Hexecute.
  { right. exists s2. split; [now apply leads_step with (Execute c)|]. cbn [step] in Hexecute.
    destruct does; try easy. split_guards. fields. updates; lia. }
  destruct (Z_lt_le_dec 0 (quota T s1 c (pc s1 c))) as [|Hquota]; [auto using finish_injecting|].
  pose proof (operands_valid T Hformed c (pc s1 c) Hactive) as Hvalid.
  cbn [step] in Hexecute. rewrite Hactive in Hexecute. unfold quota in Hquota.
  destruct (does (op_of T c (pc s1 c))) as [| |needs] eqn:Hop.
  - lia.
  - right. destruct (reachable_quota T s1 c (pc s1 c) Hreach) as (_ & _ & ? & _). eexists. split.
    + apply leads_step with (Choose c 0). cbn.
      now rewrite Hop, Hactive, (proj2 (Z.eqb_eq _ 0)), (proj2 (Z.leb_le 0 _)) by lia.
    + fields. updates; lia.
  - left. split; [easy|]. exists needs. destruct (ready T s1 c needs) eqn:Hready; [easy|].
    repeat split; [easy|]. destruct needs; try easy.
    + cbn in Hready. unfold queued in Hready. now rewrite (proj2 Hquiet) in Hready.
    + rewrite (proj2 (quiet_ready T s1 c)) in Hready; [easy|]. intros n d _ Hto. now rewrite (proj1 Hquiet).
Qed.

End Polling.

(** No deadlock: by induction on the round and the certificate's order within it, from every
    reachable state some continuation completes any given instance. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Staircase Certificate Order Counters Flags Progress.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Tallies Totals Counting Stores.
From Tallyproof.Soundness Require Import Invariant Fifos.

Section Liveness.
Context {T : table} {C : certificate} (A : accepted T C) {live : progressive T C}.

(** * Continuations

    The section works towards the completion of one instance, [goal] of the client [me]. *)

Section Towards.
Variables me goal : Z.

(** Some continuation gets to [P], or completes the goal on the way. *)
Definition can_reach (s : state) (P : state -> Prop) : Prop :=
  exists s', leads_to T s s' /\ (goal < pc s' me \/ P s').

Lemma reach_now s (P : state -> Prop) : P s -> can_reach s P.
Proof. exists s; auto using leads_here. Qed.

Lemma reach_goal s s' P : leads_to T s s' -> goal < pc s' me -> can_reach s P.
Proof. exists s'; auto. Qed.

Lemma reach_then s P Q : can_reach s P ->
  (forall s1, leads_to T s s1 -> P s1 -> can_reach s1 Q) -> can_reach s Q.
Proof.
  intros (s1 & L & [Hgoal|H1]) H; [eauto using reach_goal|].
  destruct (H s1 L H1) as (s2 & ? & ?); exists s2; eauto using leads_trans.
Qed.

Lemma reach_all s n (P : Z -> state -> Prop) :
  (forall j s1 s2, leads_to T s s1 -> leads_to T s1 s2 -> P j s1 -> P j s2) ->
  (forall j s1, 0 <= j < n -> leads_to T s s1 -> can_reach s1 (P j)) ->
  can_reach s (fun s' => forall j, 0 <= j < n -> P j s').
Proof.
  intros Hstable; induction n as [n Hn | n Hn IH] using upward_induction; intros H.
  { apply reach_now; lia. }
  eapply reach_then; [apply IH; intros; apply H; [lia | assumption]|]; intros s1 L1 Hbelow.
  apply (reach_then _ (P n)); [apply H; [lia | assumption]|]; intros s2 L2 Hlast; apply reach_now.
  intros j Hj; destruct (Z.eq_dec j n) as [->|]; [assumption|].
  apply (Hstable j s1); auto; apply Hbelow; lia.
Qed.

(** A count that never falls reaches its bound, if it can rise from any state that is [ready]. *)
Lemma reach_bound s (count : state -> Z) bound (ready : state -> Prop) :
  (forall s1 s2, grows s1 s2 -> count s1 <= count s2) ->
  (forall s1, leads_to T s s1 -> can_reach s1 ready) ->
  (forall s1, leads_to T s s1 -> ready s1 -> count s1 < bound ->
              can_reach s1 (fun s2 => count s1 < count s2)) ->
  can_reach s (fun s' => bound <= count s').
Proof.
  intros Hgrows Hready Hrise.
  enough (H : forall gap, can_reach s (fun s' => Z.min bound (count s + gap) <= count s')).
  { eapply reach_then; [apply (H (bound - count s))|]; cbv beta; intros; apply reach_now; lia. }
  induction gap as [gap ? | gap _ IH] using upward_induction; [apply reach_now; lia|].
  apply (reach_then _ _ _ IH); intros s1 L1 H1; apply (reach_then _ _ _ (Hready s1 L1)); intros s2 L2 H2.
  pose proof (Hgrows _ _ (leads_grows T _ _ L2)).
  destruct (Z.le_gt_cases bound (count s2)) as [|Hshort]; [apply reach_now; lia|].
  apply (reach_then _ _ _ (Hrise s2 (leads_trans T _ _ _ L1 L2) H2 Hshort)); intros; apply reach_now; lia.
Qed.

Lemma reach_by_action s a (P : state -> Prop) :
  match step T s a with Some s' => goal < pc s' me \/ P s' | None => False end -> can_reach s P.
Proof. destruct (step T s a) as [s'|] eqn:H; [exists s'; eauto using leads_step | easy]. Qed.

Lemma reach_unjammed s : reachable T s -> can_reach s (fun s' => jammed T s' = false).
Proof. intros (s' & ? & ?)%(unjam A); exists s'; auto. Qed.

Lemma reach_event s e (ready : state -> Prop) : reachable T s -> instance e < pc s (who e) ->
  (forall s1, leads_to T s s1 -> can_reach s1 ready) ->
  (forall s1, leads_to T s s1 -> ready s1 -> progress T s1 e < sent s1 (who e) (instance e) ->
              can_reach s1 (fun s2 => progress T s1 e < progress T s2 e)) ->
  can_reach s (fun s' => holds T s' e).
Proof.
  intros R Hdone Hready Hrise.
  pose proof (fun s1 L => sent_final _ _ (leads_grows T s s1 L) _ _ Hdone) as Hfinal.
  eapply reach_then.
  - apply (reach_bound s (fun s => progress T s e) (sent s (who e) (instance e)) ready);
      auto using progress_grows.
    intros s1 L; rewrite <- (Hfinal s1 L); auto.
  - intros s1 L; cbv beta; rewrite <- (Hfinal s1 L); intros; apply reach_now.
    pose proof (progress_bounds T s1 e (leads_trans T _ _ _ R L)).
    pose proof (pc_grows _ _ (leads_grows T _ _ L) (who e)); split; lia.
Qed.

(** * Delivering packets *)

Lemma fetch_all s c n d : reachable T s -> n < pc s c -> goes_to (op_of T c n) d = true ->
  can_reach s (fun s' => holds T s' (Event Fetched c n d)).
Proof.
  intros R Hdone Hto; apply (reach_event s _ (fun s => jammed T s = false)); auto.
  { intros s1 L; exact (reach_unjammed s1 (leads_trans T _ _ _ R L)). }
  unfold progress, loaded; cbn [stage_of who instance dest]; intros s1 _ Hfree.
  destruct fetches eqn:Hfetches; [intros Hleft%Z.ltb_lt | intros []%Z.lt_irrefl].
  apply (reach_by_action _ (Fetch c n d)); cbn; rewrite Hto, Hfetches, Hfree, Hleft; cbn.
  right; updates; apply Z.lt_succ_diag_r.
Qed.

(** From [s] on, if the instance is a post with a message on its way, room can be made for it. *)
Definition gets_room (s : state) (c n d : Z) : Prop :=
  is_post (op_of T c n) = true -> forall s1, leads_to T s s1 ->
  can_reach s1 (fun s2 => jammed T s2 = false /\ (arrived s2 c n d < sent s2 c n -> has_room T s2 d = true)).

Lemma arrive_at_head s c n d : reachable T s -> n < pc s c -> goes_to (op_of T c n) d = true ->
  gets_room s c n d ->
  (forall m, 0 <= m < n -> stays_behind (op_of T c n) (op_of T c m) = true ->
   goes_to (op_of T c m) d = true -> holds T s (Event Arrived c m d)) ->
  can_reach s (fun s' => holds T s' (Event Arrived c n d)).
Proof.
  intros R Hdone Hto Hroom Hahead; apply (reach_then _ _ _ (fetch_all s c n d R Hdone Hto)).
  intros s1 L1 Hfetched; pose proof (leads_trans T _ _ _ R L1) as R1.
  apply (reach_event s1 _ (fun s => jammed T s = false /\
    (is_post (op_of T c n) = true -> arrived s c n d < sent s c n -> has_room T s d = true)));
    [assumption | apply Hfetched | |]; intros s2 L2; pose proof (leads_trans T _ _ _ L1 L2) as L.
  - unfold gets_room in Hroom; destruct is_post.
    + apply (reach_then _ _ _ (Hroom eq_refl s2 L)); intros s3 _ []; now apply reach_now.
    + apply (reach_then _ _ _ (reach_unjammed s2 (leads_trans T _ _ _ R L))); intros; now apply reach_now.
  - intros [Hfree Hhas] Hleft; destruct (holds_stable T _ _ _ R1 L2 Hfetched) as [_ Hloaded].
    unfold progress in *; cbn [stage_of who instance dest] in *.
    apply (reach_by_action _ (Arrive c n d)); cbn [step].
    rewrite Hto, Hfree, Hloaded, (proj2 (Z.ltb_lt _ _) Hleft), (proj2 (overtakes_false T s2 c n d)).
    + replace (negb _ || has_room T s2 d) with true by (destruct is_post; cbn; [now rewrite Hhas | easy]).
      cbn; right; updates; apply Z.lt_succ_diag_r.
    + intros m Hm Ho Hg; apply Z.eq_le_incl; symmetry.
      apply (holds_stable T _ _ _ R L (Hahead m Hm Ho Hg)).
Qed.

Lemma jams_checked c n d : pressure T = Pair -> active T c = true -> goes_to (op_of T c n) d = true ->
  jams_listed C c (op_of T c n) d = true.
Proof.
  intros Hpair Hc; destruct (in_rounds T c n Hc) as (i & r & _ & Hi & _ & ->).
  pose proof (fifos_checked c i Hc Hi) as H; unfold fifos_clear in H; rewrite Hpair in H.
  apply andb_prop in H as [H _]; intros Hto%goes_to_in; exact (proj1 (forallb_forall _ _) H d Hto).
Qed.

(** Room can be made for every message from [c] to [d], or none is in the way of this instance. *)
Definition unobstructed (s : state) (c n d : Z) : Prop :=
  (forall m, goes_to (op_of T c m) d = true -> gets_room s c m d) \/
  pressure T = Pair /\ exposed C c (op_of T c n) d = false /\ is_post (op_of T c n) = false.

Lemma unobstructed_ahead s s1 c n m d : active T c = true -> unobstructed s c n d -> leads_to T s s1 ->
  m = n \/ stays_behind (op_of T c n) (op_of T c m) = true -> goes_to (op_of T c m) d = true ->
  unobstructed s1 c m d.
Proof.
  intros Hc [Hroom|(Hpair & Hfree & Hpost)] L Hahead Hto; [left | right].
  - intros m' Hto' Hpost s2 L2; apply Hroom; eauto using leads_trans.
  - split; [assumption|]; destruct Hahead as [->|Hahead]; [auto|].
    destruct (andb_prop _ _ (jams_checked c m d Hpair Hc Hto)) as [H _]; clear Hpost Hto Hc.
    unfold exposed, stays_behind in *; rewrite !implb_orb in H; lia.
Qed.

Lemma arrive_all c d n : active T c = true -> 0 <= n -> forall s, reachable T s -> n < pc s c ->
  goes_to (op_of T c n) d = true -> unobstructed s c n d ->
  can_reach s (fun s' => holds T s' (Event Arrived c n d)).
Proof.
  intros Hc; revert n; refine (Zlt_0_ind _ _); intros n IH Hn s R Hdone Hto Hclear.
  assert (Hlater : forall s1, leads_to T s s1 -> reachable T s1 /\ n < pc s1 c).
  { intros s1 L; split; [exact (leads_trans T _ _ _ R L)|].
    apply Z.lt_le_trans with (1 := Hdone); now apply leads_grows with T. }
  eapply reach_then.
  - apply (reach_all s n (fun m s => stays_behind (op_of T c n) (op_of T c m) && goes_to (op_of T c m) d = true ->
                                     holds T s (Event Arrived c m d))).
    + intros m s1 s2 [R1 _]%Hlater L2; eauto using holds_stable.
    + intros m s1 Hm L1; destruct (Hlater s1 L1) as [R1 Hpc].
      destruct (_ && _) eqn:E; [apply andb_prop in E as [Ho Hg] | now apply reach_now].
      eapply reach_then; [apply (IH m Hm s1 R1) | intros; now apply reach_now];
        [clear - Hm Hpc; lia | assumption | apply (unobstructed_ahead s s1 c n); auto].
  - intros s1 L1 Hahead; destruct (Hlater s1 L1) as [R1 Hpc]; apply arrive_at_head; auto.
    + destruct (unobstructed_ahead s s1 c n n d) as [|(_ & _ & ?)]; auto; unfold gets_room; congruence.
    + intros m Hm Ho Hg; apply Hahead; [assumption | now rewrite Ho].
Qed.

Lemma network_unobstructed s c n d : reachable T s -> pressure T = Network -> unobstructed s c n d.
Proof.
  intros R Hnetwork; left; intros m _ _ s1 L; unfold has_room; rewrite Hnetwork.
  apply (reach_then _ _ _ (reach_unjammed s1 (leads_trans T _ _ _ R L))); intros; now apply reach_now.
Qed.

(** * Completing the goal

    It is the position [i] of round [r], and every instance before it in the order can complete. *)

Variables i r : Z.
Hypotheses (me_active : active T me = true) (Hi : 0 <= i < size T me) (Hr : 0 <= r).
Hypothesis Hgoal : goal = i + r * size T me.
Hypothesis Hearlier : forall c j q s, active T c = true -> 0 <= j < size T c -> reachable T s ->
  0 <= q < r \/ q = r /\ rank C c j < rank C me i -> exists s', leads_to T s s' /\ j + q * size T c < pc s' c.

Notation makes_room :=
  (polls (program T me i) || (height_at (size T me) i (outstanding T C me) <=? depth T me)).

Lemma goal_op : op_of T me goal = program T me i.
Proof. now rewrite Hgoal, op_of_shift, op_of_first. Qed.

Lemma at_goal s s1 P : goal <= pc s me -> leads_to T s s1 ->
  (pc s1 me = goal -> can_reach s1 P) -> can_reach s1 P.
Proof.
  intros Hbegun L H; pose proof (pc_grows _ _ (leads_grows T _ _ L) me).
  destruct (Z.eq_dec (pc s1 me) goal); [auto | apply (reach_goal _ s1); [apply leads_here | lia]].
Qed.

Lemma owner_makes_room s c m : reachable T s -> goal <= pc s me -> pressure T = Pair -> makes_room = true ->
  active T c = true -> goes_to (op_of T c m) me = true -> gets_room s c m me.
Proof.
  intros R Hbegun Hpair Hroom Hc Hto Hpost s1 L; pose proof (leads_trans T _ _ _ R L) as R1.
  unfold has_room, jammed; rewrite Hpair; apply (at_goal s s1 _ Hbegun L); intros Hpc.
  destruct (post_checked _ _ _ Hc Hpost Hto) as (_ & _ & _ & _ & Hdepth & _).
  apply orb_prop in Hroom as [Hpolls | Hfit%Z.leb_le].
  - destruct (@pop_all T me me_active s1) as (s2 & L2 & _ & Hempty & _); [now rewrite Hpc, goal_op|].
    exists s2; split; [assumption | right]; rewrite Hempty; split; [|intros _; apply Z.ltb_lt]; trivial.
  - apply reach_now; split; [reflexivity|]; intros Hleft; apply Z.ltb_lt; rewrite Hgoal in Hpc.
    pose proof (messages_fit A s1 me i r _ R1 Hi Hfit Hpc (one_more_unpopped s1 _ _ _ R1 Hpost Hto Hleft)) as H.
    clear - H; unfold queued; cbn [length] in H; lia.
Qed.

(** An event that the goal may need, if no message can keep it from happening. *)
Definition within_reach (e : event) : Prop :=
  let o := op_of T (who e) (instance e) in
  active T (who e) = true /\ 0 <= instance e < size T (who e) /\
  (is_done e = true \/ goes_to o (dest e) = true /\ (stage_of e = Fetched \/
     stage_of e = Arrived /\ 0 < packets_of o /\
     (pressure T = Pair -> exposed C (who e) o (dest e) = true -> (dest e =? me) && makes_room = true))).

Lemma deliver s e q : reachable T s -> goal <= pc s me -> within_reach e ->
  0 <= q < r \/ q = r /\ rank_of C e < rank C me i -> can_reach s (fun s' => holds T s' (shift T q e)).
Proof.
  intros R Hbegun (Hc & Hposition & Hcases) Hq.
  destruct (Hearlier _ _ q s Hc Hposition R Hq) as (s1 & L & Hdone).
  apply (reach_then _ (eq s1)); [exists s1; auto | intros ? _ <-]; pose proof (leads_trans T _ _ _ R L) as R1.
  rewrite <- (op_of_shift T _ _ q) in Hcases; destruct Hcases as [Hlocal | [Hto [Hstage|(Hstage & Hsend & Hheld)]]].
  - now apply reach_now, holds_done.
  - unfold shift; rewrite Hstage; now apply fetch_all.
  - unfold shift; rewrite Hstage; apply arrive_all; auto; [clear - Hposition Hq Hr; nia|].
    destruct (pressure T) eqn:Hpressure; [now apply network_unobstructed|].
    destruct exposed eqn:Hexposed; [left | right].
    + destruct (andb_prop _ _ (Hheld eq_refl eq_refl)) as [->%Z.eqb_eq Hroom]; intros m.
      apply owner_makes_room; auto; rewrite Hbegun; now apply leads_grows with T.
    + unfold packets_of, is_post in *; now destruct does.
Qed.

(** The same for the event [x] of a sequence, up to its member [last] of the goal's round. *)
Lemma deliver_numbered s all last x : reachable T s -> goal <= pc s me -> 0 < items all ->
  (forall j, 0 <= j < items all -> within_reach (item all j)) -> last < items all ->
  (forall j, 0 <= j <= last -> x = j + r * items all -> rank_of C (item all j) < rank C me i) ->
  x <= last + r * items all -> can_reach s (fun s' => holds T s' (numbered T all x)).
Proof.
  intros R Hbegun Hitems Hall Hlast Hranks Hx; destruct (split_round x _ Hitems) as (j & q & -> & Hj).
  rewrite numbered_round by assumption; destruct (Z.lt_ge_cases q 0).
  { apply reach_now, holds_negative; [assumption|]; destruct (Hall j Hj) as (_ & ? & _); cbn; clear - H H0; nia. }
  apply deliver; auto; destruct (Z.lt_ge_cases q r); [now left | right].
  assert (q = r) as -> by (clear - Hx Hj Hlast H0; nia); split; [|apply Hranks]; trivial; clear - Hx Hj; lia.
Qed.

Lemma execute_goal s s1 needs : goal <= pc s me -> leads_to T s s1 -> does (program T me i) = Local needs ->
  (pc s1 me = goal -> ready T s1 me needs = true) -> can_reach s1 (fun _ => False).
Proof.
  intros Hbegun L Hlocal Hready; apply (at_goal s s1 _ Hbegun L); intros Hpc.
  destruct (@execute_local T s1 me needs me_active) as (s2 & L2 & Hnext & _); [now rewrite Hpc, goal_op | auto|].
  apply (reach_goal _ s2); [assumption | clear - Hpc Hnext; lia].
Qed.

Lemma inject_all s : reachable T s -> goal <= pc s me -> injects (op_of T me goal) = true ->
  can_finish (op_of T me goal) = true -> can_reach s (fun _ => False).
Proof.
  clear Hearlier Hgoal Hi Hr; unfold injects, can_finish.
  intros R Hbegun Hinjects Hop; set (bound := packets_of (op_of T me goal) + max_of (op_of T me goal) + 1).
  eapply reach_then.
  - apply (reach_bound s (fun s => sent s me goal) bound (fun s => jammed T s = false)).
    + intros s1 s2 G; apply G.
    + intros s1 L; exact (reach_unjammed s1 (leads_trans T _ _ _ R L)).
    + intros s1 L Hfree _; apply (at_goal s s1 _ Hbegun L); intros Hpc.
      destruct (reachable_quota T s1 me goal (leads_trans T _ _ _ R L))
        as (? & ? & ? & Hsent & _ & Hdone & _).
      destruct (sent s1 me goal <? quota T s1 me goal) eqn:Hleft.
      * apply (reach_by_action _ (Inject me)); cbn [step]; rewrite Hpc, me_active, Hfree, Hleft.
        cbn; right; updates; apply Z.lt_succ_diag_r.
      * apply (reach_by_action _ (Choose me 0)); cbn [step]; rewrite Hpc; unfold quota in *.
        clear bound Hfree; destruct does; [lia | | discriminate].
        replace (_ && _) with true by lia; cbn; left; updates; apply Z.lt_succ_diag_r.
  - intros s1 L Hbound; exfalso; cbv beta in Hbound; subst bound.
    destruct (reachable_quota T s1 me goal (leads_trans T _ _ _ R L)) as (_ & _ & _ & Hsent & _ & _ & Hmax).
    unfold quota, packets_of, max_of in *; destruct does; [lia | lia | discriminate].
Qed.

Lemma complete_wait s k count : reachable T s -> goal <= pc s me ->
  does (program T me i) = Local (Waits k count) -> can_reach s (fun _ => False).
Proof.
  intros R Hbegun Hop; destruct (wait_marks _ _ _ Hop) as (Hmark & Htaken & _).
  destruct (mark_is_listed A me i k me_active Hi Hmark) as (Hk & Hwaiter & _).
  destruct (andb_prop _ _ (order_checked me i me_active Hi)) as [_ H].
  pose proof (fifos_checked me i me_active Hi) as Hfifos; unfold fifos_clear, needs_of in *; rewrite Hop in *.
  apply andb_prop in H as [[Hneeded%below_spec Henough%Z.leb_le]%andb_prop Hrank].
  pose proof (increments_exist A k Hk) as HN; pose proof (fun s1 => leads_trans T _ s s1 R) as Hreachable.
  set (all := increments (counter_info C k)) in *; set (cut := needed C me i + r * items all).
  eapply reach_then.
  - apply (reach_all s cut (fun x s => holds T s (numbered T all x))).
    { intros x s1 s2 L1; now apply holds_stable, Hreachable. }
    intros x s1 Hx L; apply (deliver_numbered s1 all (needed C me i - 1)); try (clear - Hx Hneeded HN; lia).
    + now apply Hreachable.
    + rewrite Hbegun; now apply leads_grows with T.
    + intros j Hj; destruct (increment_facts A k Hk j Hj) as [[Hc Hposition Hto Hcounter Hweight] _].
      fold all in Hc, Hposition, Hto, Hcounter, Hweight; do 2 (split; [assumption|]); right; split; [assumption|].
      unfold counter_of in Hcounter; destruct stage_of; try discriminate; [now left | right].
      do 2 (split; [trivial|]); intros Hpair Hexposed; rewrite Hpair in Hfifos; apply andb_prop in Hfifos as [_ Hroom].
      destruct (andb_prop _ _ (jams_checked _ _ _ Hpair Hc Hto)) as [_ Hheld]; rewrite Hexposed in Hheld.
      destruct counts; [injection Hcounter as Hcounter | discriminate]; apply andb_prop in Hheld as [Hheld _].
      now rewrite <- Hcounter, Hheld in Hroom.
    + intros j Hj _; pose proof (ranks_rise A k Hk j (needed C me i - 1) Hj) as Hle.
      fold all in Hle; clear - Hle Hj Hneeded Hrank; lia.
  - intros s1 L Hall; apply (execute_goal s s1 _ Hbegun L Hop); intros Hpc; apply Hreachable in L as R1.
    apply (total_reaches A k Hk s1 cut R1) in Hall; [|clear - Hneeded Hr HN; nia].
    unfold cut, all in Hall; rewrite (counted_shift A k Hk) in Hall; apply Z.leb_le.
    destruct (reachable_in_order A s1 R1) as [_ B _ _]; destruct (B k me Hk Hwaiter) as [-> _].
    rewrite (tally_at_mark A k Hk me Hwaiter i Hi Hmark), (proj1 (waited_next A k Hk me Hwaiter i)),
      op_of_first, Htaken in Henough by assumption.
    rewrite Hpc, Hgoal, (waited_shift A k Hk me Hwaiter); clear - Hall Henough; lia.
Qed.

Lemma complete_await s f how wanted : reachable T s -> goal <= pc s me ->
  does (program T me i) = Local (Awaits f how wanted) -> can_reach s (fun _ => False).
Proof.
  intros R Hbegun Hop; destruct (await_checked A me i f how wanted me_active Hi Hop) as (Hf & _).
  destruct (andb_prop _ _ (order_checked me i me_active Hi)) as [_ Hrank].
  pose proof (fifos_checked me i me_active Hi) as Hfifos; unfold fifos_clear, needs_of in *; rewrite Hop in *.
  pose proof (stores_exist A f Hf) as HN; set (all := storers (flag_info C f)) in *.
  set (last := latest (await_info C me i)) in *; eapply reach_then.
  - apply (deliver_numbered s all last (last + r * items all)); trivial; try (clear - Hrank HN; lia).
    + intros j Hj; destruct (store_facts A f Hf j Hj) as (c & n & v & E & Hc & Hn & Hd & Hstores & Hone & _).
      fold all in E; rewrite E; unfold within_reach, completion, receivers, injects, packets_of in *.
      destruct (does (op_of T c n)) eqn:Hdoes; [|now specialize (Hone eq_refl) | now (do 2 (split; [assumption|]); left)].
      apply goes_to_in in Hd; cbn [who instance dest stage_of]; rewrite Hdoes, Hone by reflexivity.
      do 2 (split; [assumption|]); right; split; [assumption | right]; do 2 (split; [reflexivity|]).
      intros Hpair Hexposed; rewrite Hpair in Hfifos; apply andb_prop in Hfifos as [_ Hroom].
      destruct (andb_prop _ _ (jams_checked _ _ _ Hpair Hc Hd)) as [_ Hheld]; rewrite Hexposed, Hstores in Hheld.
      apply andb_prop in Hheld as [_ Hheld]; rewrite <- surjective_pairing in Hheld; now rewrite Hheld in Hroom.
    + intros j Hj E; assert (j = last) as -> by (clear - E; lia); clear - Hj Hrank; lia.
  - intros s1 L Hlanded; apply (execute_goal s s1 _ Hbegun L Hop); rewrite Hgoal; intros Hpc.
    destruct (reachable_in_order A s1 (leads_trans T _ _ _ R L)) as [O _ _ F]; now apply (await_passes A s1 me i r).
Qed.

Lemma complete_quiet s : reachable T s -> goal <= pc s me ->
  does (program T me i) = Local Quiets -> can_reach s (fun _ => False).
Proof.
  intros R Hbegun Hop; pose proof (fun s1 => leads_trans T _ s s1 R) as Hreachable.
  set (target n j := nth (Z.to_nat j) (targets (op_of T me n)) 0).
  eapply reach_then.
  - apply (reach_all s goal (fun n s => forall j, 0 <= j < Z.of_nat (length (targets (op_of T me n))) ->
                                        holds T s (Event Arrived me n (target n j)))).
    { intros n s1 s2 L1 L2 H j Hj; apply (holds_stable T s1); auto; now apply Hreachable. }
    intros n s1 Hn L1; apply reach_all.
    { intros j s2 s3 L2; apply holds_stable, Hreachable; eauto using leads_trans. }
    intros j s2 Hj L2; pose proof (leads_trans T _ _ _ L1 L2) as L; apply Hreachable in L as R2.
    pose proof (pc_grows _ _ (leads_grows T _ _ L) me) as Hpc.
    apply arrive_all; try easy; [clear - Hn Hbegun Hpc; lia | apply goes_to_in, nth_In; clear - Hj; lia|].
    pose proof (fifos_checked me i me_active Hi) as H; unfold fifos_clear, needs_of in H; rewrite Hop in H.
    destruct (pressure T) eqn:Hpressure; [now apply network_unobstructed | left]; intros m Hto Hpost.
    destruct (andb_prop _ _ (jams_checked _ _ _ Hpressure me_active Hto)) as [[Hposting _]%andb_prop _].
    rewrite Hpost in Hposting; apply andb_prop in H as [_ H]; now destruct posting.
  - intros s1 L Hall; apply (execute_goal s s1 _ Hbegun L Hop); intros Hpc; apply quiet_ready; rewrite Hpc.
    intros n d Hn (j & Hj & <-)%goes_to_in%(In_nth _ _ 0).
    destruct (Hall n Hn (Z.of_nat j)) as [_ H]; [clear - Hj; lia|].
    unfold target in H; rewrite Nat2Z.id in H; apply Z.eq_le_incl; symmetry; exact H.
Qed.

Lemma complete_goal s : reachable T s -> goal <= pc s me -> can_reach s (fun _ => False).
Proof.
  intros R Hbegun; pose proof (leads_here T s) as L.
  destruct (andb_prop _ _ (order_checked me i me_active Hi)) as [[[H _]%andb_prop _]%andb_prop _].
  destruct (does (program T me i)) as [| |[]] eqn:Hop;
    try (apply inject_all; unfold injects; rewrite ?goal_op, ?Hop; now trivial).
  - now apply (execute_goal s s _ Hbegun L Hop).
  - eapply complete_wait; eassumption.
  - now apply (execute_goal s s _ Hbegun L Hop).
  - unfold can_finish in H; rewrite Hop in H; apply (at_goal s s _ Hbegun L); intros Hpc.
    destruct (@pop_all T me me_active s) as (s1 & L1 & _ & Hempty & _); [now rewrite Hpc, goal_op|].
    apply (reach_then _ (eq s1)); [exists s1; auto | intros ? _ <-].
    apply (execute_goal s s1 _ Hbegun L1 Hop); intros _; now apply Z.eqb_eq.
  - eapply complete_await; eassumption.
  - now apply complete_quiet.
Qed.

End Towards.

Lemma rank_facts c i : active T c = true -> 0 <= i < size T c ->
  0 <= rank C c i < ranks C /\ (0 < i -> rank C c (i - 1) < rank C c i).
Proof.
  intros Hc Hi; destruct (andb_prop _ _ (order_checked c i Hc Hi)) as [[[_ ?%below_spec]%andb_prop ?]%andb_prop _]; lia.
Qed.

Theorem can_complete time : 0 <= time -> forall c i r s, active T c = true -> 0 <= i < size T c ->
  0 <= r -> time = r * ranks C + rank C c i -> reachable T s ->
  exists s', leads_to T s s' /\ i + r * size T c < pc s' c.
Proof.
  revert time; refine (Zlt_0_ind _ _); intros time IH _ c i r s Hc Hi Hr -> R.
  destruct (rank_facts c i Hc Hi) as [Hrank Hprevious].
  assert (Hearlier : forall c' i' q s1, active T c' = true -> 0 <= i' < size T c' -> reachable T s1 ->
     0 <= q < r \/ q = r /\ rank C c' i' < rank C c i ->
     exists s2, leads_to T s1 s2 /\ i' + q * size T c' < pc s2 c').
  { intros c' i' q s1 Hc' Hi' R1 Hq; destruct (rank_facts c' i' Hc' Hi') as [Hrank' _].
    apply (IH (q * ranks C + rank C c' i')); try easy; clear - Hq Hr Hrank Hrank'; nia. }
  clear IH; set (goal := i + r * size T c).
  assert (Hbegin : exists s1, leads_to T s s1 /\ goal <= pc s1 c).
  { destruct (Z.lt_ge_cases 0 i) as [Hlater|]; [|destruct (Z.eq_dec r 0)].
    - destruct (Hearlier c (i - 1) r s) as (s1 & ? & ?); auto; try lia.
      exists s1; split; [assumption | lia].
    - exists s; split; [apply leads_here | pose proof (pc_nonneg T s c R); subst r; lia].
    - destruct (Hearlier c (size T c - 1) (r - 1) s) as (s1 & ? & ?); auto; [lia | lia|].
      exists s1; split; [assumption | lia]. }
  enough (can_reach c goal s (fun _ => False)) as (s' & ? & [|[]]) by eauto.
  destruct Hbegin as (s1 & L & Hbegun); pose proof (leads_trans T _ _ _ R L) as R1.
  apply (reach_then _ _ _ (eq s1)); [exists s1; auto | intros ? _ <-].
  now apply (complete_goal c goal i r).
Qed.

Theorem no_deadlock s : reachable T s -> ~ violation T s Deadlock.
Proof.
  intros R (c & Hc & Hstuck); destruct (in_rounds T c (pc s c) Hc) as (i & r & E & Hi & Hr & _).
  specialize (Hr (pc_nonneg T s c R)); destruct (rank_facts c i Hc Hi) as [Hrank _].
  destruct (can_complete (r * ranks C + rank C c i) ltac:(nia) c i r s) as (s' & L%Hstuck & ?); auto; lia.
Qed.

End Liveness.

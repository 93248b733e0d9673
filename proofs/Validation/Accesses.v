(** The validator's checks of a read and of a write exclude the three violations of buffers. *)

From Tallyproof Require Import Machine Traces.
From Tallyproof.Soundness Require Import Steps Arithmetic.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control Contents.
From Tallyproof.Validation Require Import Basics Ledgers Mirrors.

(** * Marks *)

Definition stands_for (m old : mark) : Prop :=
  (forall x, overlap x (region m) = overlap x (region old)) /\ plain m = plain old /\
  older (latest m) (latest old) = false.

Definition has (marks : list mark) (old : mark) : Prop := exists m, In m marks /\ stands_for m old.

Lemma stands_for_itself m : stands_for m m.
Proof. repeat split; apply older_false; lia. Qed.

Lemma alike_spec a b : alike a b = true ->
  (forall x, overlap x (region a) = overlap x (region b)) /\ plain a = plain b.
Proof.
  unfold alike, overlap; intros [[Hplain ->%Z.eqb_eq]%andb_prop Hbytes]%andb_prop.
  split; [|now destruct (plain a), (plain b)].
  destruct (bytes (region a)), (bytes (region b)); try easy; now apply same_eq in Hbytes as ->.
Qed.

Lemma remember_has new marks old : has marks old \/ old = new -> has (remember new marks) old.
Proof.
  induction marks as [|m rest IH]; cbn [remember].
  { intros [(? & [] & _) | ->]; exists new; auto using in_eq, stands_for_itself. }
  destruct (alike m new) eqn:E.
  - apply alike_spec in E as [Hregion Hplain]; destruct older eqn:Holder; intros [(m' & Hin & H) | ->].
    + destruct Hin as [<-|]; [exists new | exists m']; split; auto using in_eq, in_cons.
      destruct H as (? & ? & H); repeat split; [intros; now rewrite <- Hregion | congruence|].
      revert H Holder; unfold older; lia.
    + exists new; auto using in_eq, stands_for_itself.
    + now exists m'.
    + exists m; split; [apply in_eq | easy].
  - intros [(m' & [<-|] & ?) | ->]; [exists m; auto using in_eq|..].
    all: destruct IH as (m1 & ? & ?); [unfold has; eauto | exists m1; auto using in_cons].
Qed.

Section Accesses.
Variable T : table.
Hypothesis Hperiod : 0 <= period T.

Definition recorded (M : dict (list mark)) (c n d : Z) : Prop := forall w, writes (op_of T c n) = Some w ->
  has (get M d (buffer (fst w)) 0) {| region := fst w; plain := is_plain w; latest := label T c n w |}.

Definition marked (M : dict (list mark)) (s : state) : Prop := forall c n d, 0 <= n ->
  In d (receivers (op_of T c n)) -> some_landed T s c n d = true -> recorded M c n d.

Lemma first_marked M : marked M (initial T).
Proof. intros c n d Hn _; unfold some_landed, landed, initial; fields; each_if; lia. Qed.

Lemma marked_step M s a s' : reachable T s -> step T s a = Some s' -> marked M s ->
  (forall c n d, landing T s a = Some (c, n, d) -> recorded M c n d) -> marked M s'.
Proof.
  intros R H HM Hlands c n d Hn Hd Hafter.
  destruct (some_landed T s c n d) eqn:Hbefore; eauto using lands_by_landing.
Qed.

Lemma overlap_buffer x y : overlap x y = true -> buffer x = buffer y.
Proof. now intros [?%Z.eqb_eq _]%andb_prop. Qed.

Lemma none_landed_after M s d x l any c n w : marked M s ->
  landed_after (get M d (buffer x) 0) x l any = None -> writes_over T c n w d x ->
  any || is_plain w = true -> older l (label T c n w) = true -> some_landed T s c n d = true -> False.
Proof.
  intros HM Hnone (_ & Hn & Hw & Hd & Hx) Hany Hlater Hlanded.
  destruct (HM c n d Hn Hd Hlanded w Hw) as (m & Hin & Hregion & Hplain & Hlatest); cbn [region plain latest] in *.
  rewrite <- (overlap_buffer _ _ Hx) in Hin; apply (first_of_none _ _ _ Hnone) in Hin.
  rewrite Hregion, Hplain, Hx, Hany in Hin; revert Hlater Hlatest Hin; clear; unfold older; lia.
Qed.

(** The write of [c n] at [d] is in [M], and nothing there makes it stale. *)
Definition may_write (M : dict (list mark)) (c n d : Z) : Prop :=
  recorded M c n d /\ forall w, writes (op_of T c n) = Some w ->
    landed_after (get M d (buffer (fst w)) 0) (fst w) (label T c n w) (is_plain w) = None.

Lemma check_write_spec M M' s c n d : marked M s -> check_write T M (op_of T c n) c n d = Fine M' ->
  marked M' s /\ may_write M' c n d.
Proof.
  unfold check_write, may_write; intros HM; unfold recorded at 1; destruct writes as [w|]; [|now intros [= <-]].
  destruct landed_after eqn:Hnone; intros [= <-]; repeat split.
  - intros c' n' d' Hn Hd Hlanded w' Hw; specialize (HM c' n' d' Hn Hd Hlanded w' Hw).
    look_up; [destruct Hkey as (<- & <- & _); apply remember_has|]; auto.
  - intros ? [= <-]; look_up; [apply remember_has|]; tauto.
  - intros ? [= <-]; look_up; tauto.
Qed.

Lemma write_harmless M s a : marked M s -> (forall c n d, landing T s a = Some (c, n, d) -> may_write M c n d) ->
  ~ commits T s a StaleWrite.
Proof.
  intros HM H (c & n & d & w & c' & n' & w' & _ & [_ Hnone]%H & Hw%Hnone & ? & ? & ? & ?).
  eapply none_landed_after; eassumption.
Qed.

(** * Writes that are still to land *)

Definition written (s : state) (c n d : Z) : Prop := In d (receivers (op_of T c n)) -> all_landed T s c n d = true.

Definition awaited (W : dict ledger) (s : state) : Prop :=
  covers T (fun _ => period T) (fun _ => tt) (writings T) (written s) W.

Lemma written_stays s s' c n d : reachable T s -> leads_to T s s' -> written s c n d -> written s' c n d.
Proof.
  intros R Hleads H Hd%H; revert Hd; pose proof (landed_sent T s' c n d (leads_trans _ _ _ _ R Hleads)) as Hbound.
  apply leads_grows in Hleads as [Hpc _ Hsent _ Harrived Hpopped].
  specialize (Hpc c); specialize (Hsent c n); specialize (Harrived c n d); specialize (Hpopped c n d).
  revert Hbound; unfold all_landed, landed; destruct is_post; lia.
Qed.

Lemma has_landed_spec K s c n d : reachable T s -> mirrors T K s -> has_landed K c n d = true -> written s c n d.
Proof.
  intros R HK [[Hpc Hflight]%(has_arrived_spec T K s c n d HK) Hqueue%negb_true_iff]%andb_prop Hd.
  apply (batched_absent _ _ _ (mirrors_queues _ _ _ HK d)) in Hqueue.
  destruct (reachable_stages T s c n d R) as (_ & _ & _ & Hcount); pose proof (landed_sent T s c n d R).
  pose proof (sent_injects T s c n R); unfold receivers in Hd; unfold all_landed, in_flight in *.
  destruct injects; [apply goes_to_in in Hd|]; lia.
Qed.

(** What the read of [c n] expects has landed, and nothing in [M] is later. *)
Definition may_read (M : dict (list mark)) (s : state) (c n : Z) : Prop :=
  forall r, reads (op_of T c n) = Some r -> let d := holder (op_of T c n) in
    landed_after (get M d (buffer (fst r)) 0) (fst r) (expected T c n r) true = None /\
    forall c' n' w, writes_over T c' n' w d (fst r) -> 0 <= fst (expected T c n r) ->
      older (expected T c n r) (label T c' n' w) = false -> written s c' n' d.

Lemma check_read_spec K W W' M s c n : reachable T s -> mirrors T K s -> awaited W s ->
  check_read T K W M (op_of T c n) c n = Fine W' -> awaited W' s /\ may_read M s c n.
Proof.
  unfold check_read, may_read; intros R HK HW H; destruct reads as [r|]; [|now injection H as <-].
  cbv zeta in H; destruct (if _ <? 0 then _ else _) eqn:Hdemand; [|discriminate].
  destruct landed_after eqn:Hnone; [discriminate|]; injection H as ->.
  destruct (Z.ltb_spec (fst (expected T c n r)) 0).
  { injection Hdemand as <-; split; [assumption|]; intros ? [= <-]; split; [assumption | lia]. }
  eapply demand_met in Hdemand as [HW' Hdone]; [|intros *; exact (has_landed_spec _ _ _ _ _ R HK) | exact HW].
  split; [exact HW'|]; intros ? [= <-]; split; [assumption|].
  intros c' n' w (Hc & Hn & Hw & Hd & Hx) _ Hlabel; apply (Hdone c' n' _ (label T c' n' w)); [|assumption|].
  - destruct (in_rounds T c' n' Hc) as (i & q & -> & Hi & Hq & Hop); rewrite Hop in *.
    exists i, (label T c' i w); do 2 (split; [assumption|]); split.
    + unfold writings; rewrite Hw, (overlap_buffer _ _ Hx); apply in_map_back; eauto.
    + exists q; rewrite label_shift by lia; auto.
  - intros q; unfold touches; now rewrite op_of_shift, Hw.
Qed.

Lemma may_read_stays M s s' c n : reachable T s -> leads_to T s s' -> may_read M s c n -> may_read M s' c n.
Proof. intros R Hleads H r [? ?]%H; split; eauto using written_stays. Qed.

Lemma read_harmless M s a : (forall c n, reading s a = Some (c, n) -> marked M s /\ may_read M s c n) ->
  ~ commits T s a PrematureRead /\ ~ commits T s a Overwrite.
Proof.
  intros H; split; intros (c & n & r & c' & n' & w & _ & [HM Hread]%H & [Hnone Hdone]%Hread & Hover & Hrest).
  - destruct Hrest as (? & ? & Hpending); rewrite (Hdone c' n' w) in Hpending; [easy.. | apply Hover].
  - destruct Hrest; now apply (none_landed_after _ _ _ _ _ _ _ _ _ HM Hnone Hover).
Qed.

End Accesses.

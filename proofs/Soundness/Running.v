(** No deadlock, by a run. From any state in which all have done [r] rounds, the machine can follow
    the run's turns [r] rounds later, and so complete one more. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Dict Certificate Order Counters Progress Check Runs.
From Tallyproof.Theorems Require Protocols Polling.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Tallies Supply.

Lemma unseen_spec l : forall seen, unseen seen l = true -> NoDup l /\ forall x, In x l -> get seen x 0 0 = false.
Proof.
  induction l as [|x l IH]; [now split; [constructor|]|]; intros seen [Hx%negb_true_iff [N H]%IH]%andb_prop.
  unfold get, put in *; split; [constructor; [intros ?%H; now rewrite Z.eqb_refl in * | assumption]|].
  intros y [<-|Hy%H]; [assumption | now destruct (_ && _)].
Qed.

Lemma distinct_spec l : distinct l = true -> NoDup l.
Proof. destruct l as [|x [|y l]]; [repeat constructor; easy ..|]; intros H; apply (unseen_spec _ _ H). Qed.

Lemma count_in_spec counted counter amount d x : get (count_in counted counter amount) d x 0 =
  get counted d x 0 + if is_counter counter (d, x) then amount else 0.
Proof.
  destruct counter as [[d' x']|]; cbn [count_in is_counter]; [|lia]; unfold get, put, same; cbn [fst snd].
  destruct (Z.eqb_spec d d'), (Z.eqb_spec d' d), (Z.eqb_spec x x'), (Z.eqb_spec x' x); subst; cbn; lia.
Qed.

Section Running.
Variable T : table.

(** * What the run keeps count of *)

Definition cut_of (r : run) (c : client) : Z := get (next r) c 0 0.

Record accounts (r : run) : Prop := {
  cut_natural c : 0 <= cut_of r c;
  arrivals_are d x : get (arrivals r) d x 0 = before_cut T (d, x) (weight T) (cut_of r);
  claimed_is c d x : get (claimed r) c d x = claims T (d, x) c (cut_of r c) }.

Lemma deliver_spec c n d x counted : let o := op_of T c n in
  get (deliver o counted (targets o)) d x 0 = get counted d x 0 + of_instance T (d, x) (weight T) c n.
Proof.
  unfold of_instance, share, weight; cbn [counter_of stage_of who instance dest].
  revert counted; induction targets as [|to l IH]; intros counted; cbn [deliver sum_over fold_right]; [lia|].
  rewrite IH; unfold sum_over; destruct fetches; rewrite !count_in_spec; cbn [is_counter]; lia.
Qed.

Definition has_counts (c : client) (cut : client -> Z) : Prop := forall k count,
  does (op_of T c (cut c)) = Local (Waits k count) ->
  claims T k c (cut c) + count <= start T k + before_cut T k (weight T) cut.

Lemma turn_taken in_order r c r' : accounts r -> take_turn T in_order r c = Going r' ->
  accounts r' /\ active T c = true /\ (forall c', cut_of r' c' = set (cut_of r) c (cut_of r c + 1) c') /\
  (in_order = true -> has_counts c (cut_of r)).
Proof.
  intros [Hnatural Harrivals Hclaimed]; unfold take_turn; fold (cut_of r c).
  destruct (active T c) eqn:Hc; [|discriminate]; set (o := op_of T c (cut_of r c)); intros E.
  assert (Hfields : next r' = put (next r) c 0 0 (cut_of r c + 1) /\ arrivals r' = deliver o (arrivals r) (targets o) /\
    (forall c' d x, get (claimed r') c' d x = get (claimed r) c' d x + if c' =? c then taken (d, x) o else 0) /\
    (in_order = true -> has_counts c (cut_of r))).
  { unfold has_counts, taken, marked, count_of, needs_of in *; fold o.
    destruct (does o) as [| |[|[d x] count|k| | |]];
      try (injection E as <-; repeat split; try easy; intros; cbn [claimed]; destruct is_counter, (_ =? c); lia).
    destruct (_ && _) eqn:Hshort; [discriminate|]; injection E as <-; repeat split.
    - intros c' d' x'; cbn [claimed is_counter]; unfold get, put, same; cbn [fst snd]; clear.
      destruct (Z.eqb_spec c' c), (Z.eqb_spec d d'), (Z.eqb_spec d' d), (Z.eqb_spec x x'), (Z.eqb_spec x' x);
        subst; cbn; lia.
    - intros -> ? ? [= <- <-]; rewrite <- Harrivals, <- Hclaimed; clear - Hshort; lia. }
  clear E; destruct Hfields as (Enext & Earrivals & Eclaimed & Hcounts).
  assert (Hcut : forall c', cut_of r' c' = set (cut_of r) c (cut_of r c + 1) c').
  { intros c'; unfold cut_of at 1; rewrite Enext; unfold get, put, set; now destruct (c' =? c). }
  split; [split | auto]; intros *; rewrite ?Hcut.
  - pose proof (Hnatural c0); updates; lia.
  - rewrite Earrivals; unfold o; rewrite deliver_spec, Harrivals; unfold before_cut; symmetry.
    rewrite (sum_change _ (fun c => sum_below (cut_of r c) (of_instance T (d, x) (weight T) c)) _ c);
      [| intros; rewrite Hcut; now updates | now apply active_spec].
    rewrite Hcut; unfold set; rewrite Z.eqb_refl, sum_next by apply Hnatural; lia.
  - rewrite Eclaimed, Hclaimed; updates; [|lia]; unfold claims; now rewrite sum_next.
Qed.

Lemma turns_taken in_order all (P : (client -> Z) -> Prop) : P (fun _ => 0) ->
  (forall r r' c, accounts r -> P (cut_of r) -> take_turn T in_order r c = Going r' -> P (cut_of r')) ->
  forall r, take_turns T in_order all = Going r -> accounts r /\ P (cut_of r).
Proof.
  intros Hfirst Hstep; unfold take_turns; induction (items all) as [n Hn | n Hn IH] using upward_induction.
  - rewrite fold_empty by assumption; intros ? [= <-]; split; [split; try easy | exact Hfirst].
    intros d x; unfold before_cut; rewrite (sum_ext _ _ (fun _ => 0)), sum_const; [now rewrite Z.mul_0_r | reflexivity].
  - rewrite fold_next by assumption; destruct fold_below as [r|]; [|discriminate].
    intros r' E; destruct (IH r eq_refl) as [A Hr]; split; [apply (turn_taken _ _ _ _ A E) | eauto].
Qed.

(** * Rounds *)

Definition span (c : client) : Z := Z.max 0 (size T c).
Definition later (r : Z) (cut : client -> Z) (c : client) : Z := cut c + r * span c.

Lemma op_of_span c n r : op_of T c (n + r * span c) = op_of T c n.
Proof. unfold span; destruct (Z.max_spec 0 (size T c)) as [[_ ->]|[_ ->]]; [apply op_of_shift | f_equal; lia]. Qed.

Lemma claims_later k c n r : 0 <= n -> 0 <= r ->
  claims T k c (n + r * span c) = claims T k c n + r * claims T k c (span c).
Proof. apply sum_periodic; [intros m; now rewrite <- (Z.mul_1_l (span c)), op_of_span | apply Z.le_max_l]. Qed.

Lemma before_cut_later k cut r : (forall c, 0 <= cut c) -> 0 <= r ->
  before_cut T k (weight T) (later r cut) = before_cut T k (weight T) cut + r * before_cut T k (weight T) span.
Proof.
  intros Hcut Hr; unfold before_cut; rewrite <- sum_linear; apply sum_ext; intros c _.
  apply sum_periodic; auto; [|apply Z.le_max_l]; intros m; unfold of_instance, share, weight.
  cbn [counter_of stage_of who instance dest]; now rewrite <- (Z.mul_1_l (span c)), op_of_span.
Qed.

Definition in_balance : Prop := forall c n k count, active T c = true ->
  does (op_of T c n) = Local (Waits k count) -> claims T k c (span c) <= before_cut T k (weight T) span.

Lemma balance_checked r : accounts r -> check_balance T (Going r) = None -> in_balance.
Proof.
  intros A [Hends%unless_none Henough%each_operation_none]%then_none c n [d x] count Hc Hop.
  assert (Hcut : forall c, 0 <= c < clients T -> cut_of r c = span c).
  { intros c' Hc'; apply Z.eqb_eq, (all_below_spec _ _ Hends _ Hc'). }
  destruct (in_rounds T c n Hc) as (i & q & _ & Hi & _ & E); specialize (Henough c i Hc Hi).
  unfold gets_enough, needs_of in Henough; rewrite <- E, Hop, (claimed_is r A), (arrivals_are r A) in Henough.
  rewrite Hcut in Henough by now apply active_spec. apply Z.leb_le in Henough; rewrite Henough.
  apply Z.eq_le_incl, sum_ext; intros c' Hc'; now rewrite Hcut.
Qed.

(** * Following the run *)

Variable H : run_hints.
Hypothesis polling : everywhere T (polls_enough T H).
Hypothesis depths : forall d, 0 <= d < clients T -> 0 <= depth T d.
Hypothesis nothing_lost : forall s, reachable T s -> ~ violation T s LostCount.

Lemma op_facts c n : active T c = true -> let o := op_of T c n in
  can_finish o = true /\ NoDup (targets o) /\
  (forall d, is_post o = true -> In d (targets o) -> active T d = true /\ 1 <= depth T d /\ is_posted_to H d = true) /\
  (forall f how value, does o <> Local (Awaits f how value)) /\
  forall m, poll_at H c = Some m -> polls o = true \/ blocks o = false /\ polls (op_of T c m) = true.
Proof.
  intros Hc o; pose proof (polling c _ Hc (Z.mod_pos_bound n _ (active_size T c Hc))) as P.
  unfold polls_enough in P; fold (op_of T c n) in P; fold o in P.
  apply andb_prop in P as [[[[? ?%distinct_spec]%andb_prop Hposts]%andb_prop Hawait]%andb_prop Hpolls].
  do 2 (split; [assumption|]); split; [|split].
  - intros d E Hd; rewrite E in Hposts; apply (proj1 (forallb_forall _ _) Hposts) in Hd; clear - Hd; lia.
  - intros f how value E; unfold needs_of in Hawait; now rewrite E in Hawait.
  - intros m E; rewrite E in Hpolls; clear - Hpolls; lia.
Qed.

Lemma formed : Protocols.well_formed T.
Proof.
  split; [assumption|]; intros c n Hc; destruct (op_facts c n Hc) as (Hfinish & _ & Hposts & _).
  unfold can_finish, is_post in *; destruct does; [lia | split; [lia|] | trivial].
  intros d Hd; now destruct (Hposts d eq_refl Hd) as (? & ? & _).
Qed.

Lemma polls_all_over : Protocols.polls_everywhere T.
Proof.
  intros d (c & n & Hc & Hpost & Hto%goes_to_in); destruct (op_facts c n Hc) as (_ & _ & Hposts & _).
  destruct (Hposts d Hpost Hto) as (Hd & _ & Hposted); unfold is_posted_to in Hposted.
  pose proof (fun n => proj2 (proj2 (proj2 (proj2 (op_facts d n Hd))))) as Hpolls; cbv zeta in Hpolls.
  destruct poll_at as [m|]; [split | discriminate].
  - destruct (Hpolls 0 m eq_refl) as [|[]]; eauto.
  - intros n' Hblocks; destruct (Hpolls n' m eq_refl) as [|[]]; congruence.
Qed.

Definition past (cut : client -> Z) (s : state) : Prop := forall c, 0 <= c < clients T -> cut c <= pc s c.

Lemma past_stays cut s s' : leads_to T s s' -> past cut s -> past cut s'.
Proof. intros G%leads_grows P c Hc; rewrite (P c Hc); apply G. Qed.

Lemma all_delivered s k cut : reachable T s -> Protocols.at_rest T s -> past cut s ->
  before_cut T k (weight T) cut <= before_cut T k (progress T s) cut.
Proof.
  clear polling depths nothing_lost; intros R [Hrest _] P; apply before_cut_le; intros e Hc%P Hn Hk Hto%Hrest.
  pose proof (progress_bounds T s e R); pose proof (sent_packets T s (who e) (instance e) R).
  destruct (reachable_stages T s (who e) (instance e) (dest e) R) as (_ & ? & _).
  unfold weight, progress, counter_of in *; destruct stage_of; try discriminate; lia.
Qed.

Hypothesis balance : in_balance.

Lemma turn_followed cut c r s : (forall c, 0 <= cut c) -> active T c = true -> has_counts c cut -> 0 <= r ->
  reachable T s -> past (later r cut) s -> exists s', leads_to T s s' /\ later r cut c < pc s' c.
Proof.
  intros Hcut Hc Hcounts Hr R P; pose proof (P c (proj1 (proj1 (active_spec T c) Hc))) as Hbegun.
  apply Z.lt_eq_cases in Hbegun as [|Hpc]; [eauto using leads_here | rewrite Hpc].
  destruct (Polling.progress_or_starved T formed polls_all_over s c R Hc)
    as (s' & L & [|(Hsame & Hrest & needs & Hop & Hready & Hneeds)]); [eauto | exfalso].
  pose proof (leads_trans T _ _ _ R L) as R'; rewrite Hsame, <- Hpc in Hop; unfold later in Hop; rewrite op_of_span in Hop.
  destruct needs as [|k count| | |f how value|]; try easy; [|now apply (op_facts c (cut c) Hc) in Hop].
  pose proof (supply T k (fun c n Hc => proj1 (proj2 (op_facts c n Hc))) nothing_lost s' c (later r cut) R') as Hsupply.
  pose proof (all_delivered s' k _ R' Hrest (past_stays _ _ _ L P)) as Hall; rewrite before_cut_later in Hall by trivial.
  rewrite Hsame, <- Hpc in Hsupply; unfold later at 2 in Hsupply; rewrite claims_later in Hsupply by trivial; apply Z.leb_gt in Hready.
  pose proof (Hcounts k count Hop) as Henough; pose proof (balance c _ k count Hc Hop) as Hrate.
  clear - Hsupply Hall Henough Hrate Hready Hr; nia.
Qed.

Lemma run_followed all final r s : take_turns T true all = Going final -> 0 <= r -> reachable T s ->
  past (later r (fun _ => 0)) s -> exists s', leads_to T s s' /\ past (later r (cut_of final)) s'.
Proof.
  intros E Hr R P; apply (turns_taken true all (fun cut => exists s', leads_to T s s' /\ past (later r cut) s'));
    [eauto using leads_here | | assumption].
  intros before after c A (s1 & L1 & P1) (_ & Hc & Hcut & Hcounts)%(turn_taken _ _ _ _ A).
  destruct (turn_followed (cut_of before) c r s1 (cut_natural _ A) Hc (Hcounts eq_refl) Hr (leads_trans T _ _ _ R L1) P1)
    as (s2 & L2 & Hdone).
  exists s2; split; [eauto using leads_trans|]; intros c' Hc'%(past_stays _ _ _ L2 P1).
  unfold later in *; rewrite Hcut; clear - Hc' Hdone; updates; lia.
Qed.

Theorem run_excludes_deadlock all final s : take_turns T true all = Going final ->
  (forall c, 0 <= c < clients T -> span c <= cut_of final c) -> reachable T s -> ~ violation T s Deadlock.
Proof.
  intros E Hfinal R (c & [Hc Hsize]%active_spec & Hstuck).
  assert (Hrounds : forall r, 0 <= r -> exists s', leads_to T s s' /\ past (later r (fun _ => 0)) s').
  { apply natlike_ind; [exists s; split; [apply leads_here | intros c' _; exact (pc_nonneg T s c' R)]|].
    intros r Hr (s1 & L1 & P1); destruct (run_followed all final r s1 E Hr (leads_trans T _ _ _ R L1) P1) as (s2 & L2 & P2).
    exists s2; split; [eauto using leads_trans|]; intros c' Hc'; rewrite <- (P2 c' Hc').
    specialize (Hfinal c' Hc'); unfold later; clear - Hfinal; lia. }
  pose proof (pc_nonneg T s c R) as Hpc; destruct (Hrounds (pc s c + 1)) as (s' & Hsame%Hstuck & P); [lia|].
  specialize (P c Hc); unfold later, span in P; clear - P Hsame Hsize Hpc; nia.
Qed.

End Running.

Theorem check_run_sound T H s : check_run T H = None -> (forall s, reachable T s -> ~ violation T s LostCount) ->
  reachable T s -> ~ violation T s Deadlock.
Proof.
  intros [Hdepths%unless_none [Hpolls%each_operation_none Hrun]%then_none]%then_none Hlost.
  assert (A : forall in_order all r, take_turns T in_order all = Going r -> accounts T r).
  { intros in_order all r E; now apply (turns_taken T in_order all (fun _ => True)) in E. }
  destruct (take_turns T true (turns H)) as [final|] eqn:E; [|discriminate].
  apply then_none in Hrun as [Hfinal Hbalance]; apply (run_excludes_deadlock T H Hpolls) with (turns H) final; trivial.
  - intros d Hd; apply Z.leb_le, (all_below_spec _ _ Hdepths _ Hd).
  - destruct ends_round; [|destruct (take_turns T false _) eqn:E'; [|discriminate]]; eauto using balance_checked.
  - intros c Hc%(first_below_none _ _ Hfinal)%unless_none%Z.leb_le.
    apply Z.max_lub; [eauto using cut_natural | assumption].
Qed.

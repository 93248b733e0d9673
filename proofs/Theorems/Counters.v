(** Counted writes: if no sender can start a round before the waiter has passed the last one,
    then a wait that has been passed has seen every packet of its round. *)

From Tallyproof.Theorems Require Import Protocols Sums Executions Rounds.

(** The operations that the protocols use. *)
Inductive basic : op -> Prop :=
| basic_put to packets accumulate name : basic (Plainly to packets false false (Some (whole name)) accumulate name)
| basic_signal to counter ordered polling : basic (Signal to counter ordered polling)
| basic_post to max ordered polling name : basic (Post to max ordered polling (whole name))
| basic_wait k count polling : basic (Wait k count polling)
| basic_read c name : basic (Read c (whole name) 0)
| basic_clear c name : basic (Clear c (whole name) 0)
| basic_drain : basic Drain
| basic_compute : basic Compute.

(** The operation sends this many packets to the counter. *)
Definition feeds (o : op) (k : place) (packets : Z) : Prop :=
  counts o = Some (snd k) /\ In (fst k) (targets o) /\ does o = Packets packets.

Lemma feeds_landing o k d : basic o -> goes_to o d = true -> held_by d (counts o) = Some k ->
  d = fst k /\ exists packets, feeds o k packets.
Proof. unfold feeds. intros [] Hto%goes_to_in; intros [= <-]; cbn; eauto. Qed.

Lemma landing_feeds o k packets : feeds o k packets ->
  goes_to o (fst k) = true /\ held_by (fst k) (counts o) = Some k /\ is_post o = false.
Proof. rewrite goes_to_in. unfold is_post. intros (-> & ? & ->). now destruct k. Qed.

Lemma feeds_send to packets ordered polling x accumulate counter d : In d to ->
  feeds (Plainly to packets ordered polling x accumulate counter) (d, counter) packets.
Proof. easy. Qed.

Section Counters.
Variable T : table.
Notation has := (has T).
Notation instance := (instance T).
Notation rounds := (rounds T).

(** The counter is fed from position [j] of each of [senders], and from nowhere else. *)
Record fed_by (k : place) (senders : list client) (j : Z) (packets : client -> Z) : Prop := {
  senders_distinct : NoDup senders;
  senders_feed a : In a senders -> exists o, has a j o /\ feeds o k (packets a);
  only_senders a i o n : has a i o -> feeds o k n -> In a senders /\ i = j }.

(** Position [w] of [c] waits for packets from position [j] of [a]. *)
Inductive awaits (c w a j : Z) : Prop :=
| awaits_intro k count drain o n :
  has c w (Wait k count drain) -> has a j o -> feeds o k n -> awaits c w a j.

Definition in_step (s : state) : Prop :=
  forall c w a j, awaits c w a j -> rounds s c w <= rounds s a j.

(** Between one run of position [j] and the next, [a] hears that [c] has passed position [i]. *)
Definition gated (a j c i : Z) : Prop := exists w j', awaits a w c j' /\ (i <= j' \/ w < j).

Lemma gate_holds s a j o c i o' : in_step s -> has a j o -> has c i o' -> gated a j c i ->
  begun T s a j <= rounds s c i + 1.
Proof.
  intros Hstep (_ & Hj & _) (_ & Hi & _) (w & j' & Hawaits & Hbetween).
  pose proof (Hstep _ _ _ _ Hawaits).
  destruct Hawaits as [? ? ? ? ? (_ & Hw & _) (_ & Hj' & _) _], Hbetween.
  - pose proof (within_a_round T s a (j - 1) w). pose proof (program_order T s c i j'). lia.
  - pose proof (program_order T s a w (j - 1)). pose proof (within_a_round T s c j' i). lia.
Qed.

Record counted : Prop := {
  counted_formed : well_formed T;
  counted_basic c i o : has c i o -> basic o;
  counted_start k : start T k = 0;
  counted_exactly c w k count drain : has c w (Wait k count drain) ->
    count <= capacity T k /\ exists senders j packets, fed_by k senders j packets /\
      count = sum packets senders;
  counted_once c w w' k count count' drain drain' :
    has c w (Wait k count drain) -> has c w' (Wait k count' drain') -> w' = w;
  counted_gate c w a j : awaits c w a j -> gated a j c w }.

Hypothesis Hcounted : counted.

Lemma op_basic c n : active T c = true -> basic (op_of T c n).
Proof. eauto using counted_basic, op_has. Qed.

Lemma no_fetch s c n d : reachable T s -> step T s (Fetch c n d) = None.
Proof.
  intros Hs. destruct (step _ _ _) eqn:Hstep; [exfalso|easy]. cbn in Hstep. split_guards.
  pose proof (fetched_grows _ _ (leads_grows T _ _ Hs) c n d) as Hfetched. cbn in Hfetched.
  assert (Hsent : 0 < sent s c n) by lia. pose proof (sent_injects T s c n Hs Hsent).
  now destruct (op_basic c n (proj1 (sent_real T s c n Hs Hsent))).
Qed.

Lemma feeder_sent s a j o k n r : reachable T s -> has a j o -> feeds o k n -> 0 <= r ->
  1 <= n /\ sent s a (instance a r j) <= n /\ (sent s a (instance a r j) = n <-> r < rounds s a j).
Proof.
  intros Hs Hhas Hfeeds Hr.
  destruct (reachable_quota T s a (instance a r j) Hs) as (_ & _ & _ & Hsent & _ & Hdone & _).
  pose proof (operands_valid T (counted_formed Hcounted) a (instance a r j) (proj1 Hhas)) as Hvalid.
  pose proof (instance_natural T a r j o Hhas Hr). rewrite rounds_spec by eauto using has_size.
  unfold quota in *. rewrite (instance_op T a r j o Hhas) in *.
  destruct Hfeeds as (_ & _ & Hdoes). rewrite Hdoes in *. lia.
Qed.

(** What an action can do to one waiter's counter. *)
Lemma counter_step s a s' c w k count drain :
  reachable T s -> step T s a = Some s' -> has c w (Wait k count drain) ->
  (rounds s' c w = rounds s c w + 1 /\ arrived s' = arrived s /\
   count <= unwaited s c k /\ unwaited s' c k = unwaited s c k - count) \/
  (rounds s' c w = rounds s c w /\ unwaited s' c k = unwaited s c k + 1 /\
   exists x n packets, feeds (op_of T x n) k packets /\ arrived s x n (fst k) < sent s x n /\
                       arrived s' = bump (arrived s) x n (fst k)) \/
  (rounds s' c w = rounds s c w /\ unwaited s' c k = unwaited s c k /\
   forall x n packets, feeds (op_of T x n) k packets ->
     arrived s' x n (fst k) = arrived s x n (fst k)).
Proof.
  intros Hs Hstep Hwait. pose proof (rounds_stay T s s' c w _ Hwait) as Hstay.
  pose proof Hstep as Hwhole.
  step_cases Hstep.
  - apply andb_prop in Hguard as [Hguard Hready]. pose proof (op_basic ac (pc s ac) Hguard) as Hbasic.
    assert (Hcases : (ac = c /\ exists count' drain', op_of T c (pc s c) = Wait k count' drain') \/
                     set (unwaited s) ac (spend (unwaited s ac) aneeds) c k = unwaited s c k /\
                       (c = ac -> op_of T c (pc s c) <> Wait k count drain)).
    { unfold set. destruct (Z.eqb_spec c ac) as [->|]; [|now right].
      destruct Hbasic as [| | |k'| | | |]; try easy; injection Hdoes as <-; try now right.
      cbn. unfold set_place. destruct (same_spec k k') as [->|]; [eauto | right]. split; [easy|].
      intros _ [=]. congruence. }
    destruct Hcases as [(-> & count' & drain' & Hop) | [Hsame Hother]].
    + left. destruct (instance_exists T c (pc s c)) as (r & i & Hpc & _ & Hhas);
        eauto using pc_nonneg.
      rewrite Hop in Hhas, Hdoes. injection Hdoes as <-.
      pose proof (counted_once Hcounted _ _ _ _ _ _ _ _ Hwait Hhas) as ->.
      assert (count' = count) as ->
        by (destruct Hhas as (_ & _ & E), Hwait as (_ & _ & E'); rewrite E in E'; now injection E').
      cbn in Hready.
      destruct (rounds_at T s c r w) as [-> <-]; eauto using has_size.
      unfold Rounds.rounds. fields. cbn [spend]. unfold set_place. updates; try easy.
      destruct (same_spec k k); [|easy]. repeat split; [f_equal|]; lia.
    + right; right. split; [|easy]. apply Hstay. updates; auto.
  - right; right. split; [|easy]. apply Hstay. updates; auto. right. split; [easy|]. intros Hop. now rewrite Hop in Hdoes.
  - right; right. split; [|easy]. apply Hstay. updates; auto. right. split; [easy|]. intros Hop.
    destruct (reachable_quota T s ac (pc s ac) Hs) as (_ & ? & _). unfold quota in *.
    rewrite Hop in *. cbn in Hguard. lia.
  - now rewrite no_fetch in Hwhole.
  - right. split_guards. rewrite Hstay by auto. unfold count_up.
    assert (Hcases :
      held_by ad (counts (op_of T ac an)) = Some k \/ held_by ad (counts (op_of T ac an)) <> Some k).
    { destruct (held_by _ _) as [k'|]; [destruct (same_spec k' k)|]; [left | right ..];
        congruence. }
    destruct Hcases as [Hlands | Helse]; [left | right].
    + rewrite Hlands. destruct (same_spec k k); [|easy]. repeat split.
      destruct (reachable_stages T s ac an ad Hs) as (? & ? & _).
      destruct (feeds_landing (op_of T ac an) k ad) as (-> & packets & Hfeeds); try easy.
      { apply op_basic, (sent_real T s ac an Hs). lia. }
      exists ac, an, packets. split; [easy|]. split; easy || lia.
    + repeat split.
      * destruct (held_by _ _) as [k'|]; [destruct (same_spec k k')|]; congruence.
      * intros x m packets (_ & Hlands & _)%landing_feeds. updates; congruence.
  - right; right. auto.
Qed.

(** The counter holds just the packets of the waiter's round, and earlier rounds are complete. *)
Definition tight (s : state) : Prop := forall c w k drain senders j packets,
  has c w (Wait k (sum packets senders) drain) -> fed_by k senders j packets ->
  unwaited s c k = sum (fun a => arrived s a (instance a (rounds s c w) j) (fst k)) senders /\
  forall a r, In a senders -> 0 <= r < rounds s c w ->
    packets a <= arrived s a (instance a r j) (fst k).

Lemma tight_complete s c w k count drain a j o n r : reachable T s -> tight s ->
  has c w (Wait k count drain) -> has a j o -> feeds o k n -> 0 <= r < rounds s c w ->
  r < rounds s a j /\ arrived s a (instance a r j) (fst k) = n /\ sent s a (instance a r j) = n.
Proof.
  intros Hs Htight Hwait Hhas Hfeeds Hr.
  destruct (counted_exactly Hcounted _ _ _ _ _ Hwait) as (_ & senders & j' & packets & Hfed & ->).
  destruct (only_senders _ _ _ _ Hfed a j o n Hhas Hfeeds) as [Ha <-].
  destruct (senders_feed _ _ _ _ Hfed a Ha) as (o' & Hhas' & Hfeeds').
  pose proof (proj2 (Htight _ _ _ _ _ _ _ Hwait Hfed) a r Ha Hr).
  pose proof (feeder_sent s a j o k n r Hs Hhas Hfeeds).
  pose proof (feeder_sent s a j o' k _ r Hs Hhas' Hfeeds').
  pose proof (arrived_sent T s a (instance a r j) (fst k) Hs). lia.
Qed.

Lemma tight_in_step s : reachable T s -> tight s -> in_step s.
Proof.
  intros Hs Htight c w a j [k count drain o n Hwait Hhas Hfeeds].
  pose proof (tight_complete s c w k count drain a j o n
    (rounds s c w - 1) Hs Htight Hwait Hhas Hfeeds).
  pose proof (rounds_natural T s a j o Hs Hhas). lia.
Qed.

Lemma sender_bounded s k senders j packets a r : reachable T s -> fed_by k senders j packets ->
  In a senders -> 0 <= r ->
    arrived s a (instance a r j) (fst k) <= sent s a (instance a r j) <= packets a.
Proof.
  intros Hs Hfed Ha Hr. destruct (senders_feed _ _ _ _ Hfed a Ha) as (o & Hhas & Hfeeds).
  split; [now apply (arrived_sent T) | now apply (feeder_sent s a j o k)].
Qed.

Lemma always_tight s : reachable T s -> tight s.
Proof.
  induction 1 as [|s a s' Hs IH Hstep]; intros c w k drain senders j packets Hwait Hfed.
  { split; [cbn; now rewrite (counted_start Hcounted), (sum_const _ _ 0)|].
    intros a r _. rewrite rounds_spec by eauto using has_size. cbn.
    pose proof (instance_natural T c r w _ Hwait). lia. }
  destruct (IH _ _ _ _ _ _ _ Hwait Hfed) as [Hcount Hearlier].
  pose proof (rounds_natural T s c w _ Hs Hwait) as Hnatural.
  pose proof (fun a r => sender_bounded s k senders j packets a r Hs Hfed) as Hbounded.
  assert (Hgate : forall x r, In x senders -> 0 < sent s x (instance x r j) -> r <= rounds s c w).
  { intros x r Hx Hsent. destruct (senders_feed _ _ _ _ Hfed x Hx) as (o & Hhas & Hfeeds).
    apply (sent_begun T s x r j o Hs Hhas) in Hsent.
    enough (begun T s x j <= rounds s c w + 1) by lia.
    eapply gate_holds; eauto using tight_in_step, counted_gate, awaits_intro. }
  assert (Hkept : forall x r, In x senders -> 0 <= r < rounds s c w ->
                              packets x <= arrived s' x (instance x r j) (fst k)).
  { intros x r Hx Hr. rewrite <- (arrived_grows s s'); eauto using leads_grows, leads_step. }
  destruct (counter_step s a s' c w _ _ _ Hs Hstep Hwait)
    as [(-> & -> & Henough & ->)
      | [(-> & -> & x & n & m & Hfeeds & Hflying & Harrived) | (-> & -> & Hsame)]].
  - assert (Hfull :
      forall x, In x senders -> arrived s x (instance x (rounds s c w) j) (fst k) = packets x).
    { apply sum_full; [|lia]. intros x Hx. specialize (Hbounded x _ Hx Hnatural). lia. }
    split.
    + rewrite Hcount, (sum_ext _ _ _ Hfull), Z.sub_diag. symmetry. apply (sum_const _ _ 0).
      intros x Hx.
      specialize (Hgate x (rounds s c w + 1) Hx).
      pose proof (arrived_sent T s x (instance x (rounds s c w + 1) j) (fst k) Hs). lia.
    + intros x r Hx Hr. destruct (Z.eq_dec r (rounds s c w)) as [->|]; [now rewrite Hfull|].
      apply Hearlier; [easy | lia].
  - split; [|easy]. pose proof (arrived_sent T s x n (fst k) Hs).
    destruct (sent_instance T s x n Hs) as (r & i & Hn & [Hr _] & Hhas); [lia|].
    destruct (only_senders _ _ _ _ Hfed _ _ _ _ Hhas Hfeeds) as [Hx ->]. subst n.
    assert (r = rounds s c w) as ->.
    { specialize (Hgate x r Hx). specialize (Hearlier x r Hx). specialize (Hbounded x r Hx). lia. }
    rewrite Hcount, Harrived. symmetry.
    apply sum_bump with x; [apply Hfed | easy | | intros y Hy]; now updates.
  - split; [|easy]. rewrite Hcount. apply sum_ext. intros x Hx.
    destruct (senders_feed _ _ _ _ Hfed x Hx) as (o & Hhas & Hfeeds). symmetry.
    apply Hsame with (packets x). now rewrite (instance_op T x _ j o).
Qed.

Lemma always_in_step s : reachable T s -> in_step s.
Proof. auto using tight_in_step, always_tight. Qed.

Lemma no_lost_count s : ~ violation T s LostCount.
Proof.
  intros (c & k & Hactive & Hop & _). apply (op_basic c (pc s c)) in Hactive.
  now destruct Hactive.
Qed.

Lemma no_overflow s : reachable T s -> ~ violation T s CounterOverflow.
Proof.
  intros Hs (c & k & (Hactive & n & count & Hop) & Hover). pose proof (op_has T c n Hactive) as Hwait.
  destruct (op_basic c n Hactive); try easy. injection Hop as -> ->.
  destruct (counted_exactly Hcounted _ _ _ _ _ Hwait)
    as (Hfits & senders & j & packets & Hfed & ->).
  enough (unwaited s c k <= sum packets senders) by lia.
  rewrite (proj1 (always_tight s Hs _ _ _ _ _ _ _ Hwait Hfed)). apply sum_le. intros a Ha.
  pose proof (sender_bounded s k senders j packets a _ Hs Hfed Ha
    (rounds_natural T s _ _ _ Hs Hwait)). lia.
Qed.

End Counters.

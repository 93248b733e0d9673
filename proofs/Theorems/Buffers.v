(** Buffers are safe if each round's writes land before its reads, and start after the last ones. *)

From Tallyproof.Theorems Require Import Protocols Executions Rounds Counters Liveness.

(** The protocols use whole buffers, so these say all that they do to memory. *)
Definition written (o : op) : list place :=
  match writes o with Some (x, _) => map (fun d => (d, buffer x)) (receivers o) | None => [] end.

Definition read_by (o : op) : option (place * Z) :=
  match reads o with Some (x, lag) => Some ((holder o, buffer x), lag) | None => None end.

Definition is_store (o : op) : bool := negb (injects o).

Section Buffers.
Variable T : table.
Notation has := (has T).
Notation instance := (instance T).
Notation rounds := (rounds T).
Hypothesis Hcounted : counted T.

(** Position [j] of [a] has landed in [b] in each of the first [n] rounds. *)
Definition landed_upto (s : state) (a : client) (j : Z) (b : place) (n : Z) : Prop :=
  forall r, 0 <= r < n -> all_landed T s a (instance a r j) (fst b) = true.

Lemma all_landed_spec s a r j o (b : place) : reachable T s -> has a j o ->
  all_landed T s a (instance a r j) (fst b) = true <-> r < rounds s a j /\
    (is_store o = true \/ landed T s a (instance a r j) (fst b) = sent s a (instance a r j)).
Proof.
  intros Hs Hhas. unfold all_landed, is_store. rewrite rounds_spec by eauto using has_size.
  pose proof (landed_sent T s a (instance a r j) (fst b) Hs).
  pose proof (sent_injects T s a (instance a r j) Hs) as Hlocal. rewrite (instance_op T a r j o Hhas) in Hlocal. lia.
Qed.

Lemma awaited_landed s c w i k count drain a j o packets : reachable T s ->
  has c w (Wait k count drain) -> has a j o -> feeds o k packets -> w < i ->
  landed_upto s a j k (begun T s c i).
Proof.
  intros Hs Hwait Hhas Hfeeds Hi r Hr. apply (all_landed_spec s a r j o k Hs Hhas).
  pose proof (program_order T s c w (i - 1) (has_size T _ _ _ Hwait)).
  unfold landed. rewrite (instance_op T a r j o Hhas).
  destruct (landing_feeds _ _ _ Hfeeds) as (_ & _ & ->).
  destruct (tight_complete T Hcounted s c w k count drain a j o packets r) as (? & -> & ->);
    auto using always_tight. lia.
Qed.

Lemma empty_after_drain s d i a n r : reachable T s -> has d i Drain -> 0 <= r < rounds s d i ->
  (forall s0, reachable T s0 -> r < begun T s0 d i ->
    n < pc s0 a /\ sent s0 a n <= arrived s0 a n d) ->
  is_post (op_of T a n) = true -> n < pc s a /\ popped s a n d = sent s a n.
Proof.
  intros Hs Hdrain [Hr Hpast] Harrived Hpost. pose proof (has_size T _ _ _ Hdrain) as Hsize.
  destruct (was_drained T s d (instance d r i) Hs) as (s0 & Hs0 & Hleads & Hpc & Hempty).
  { split; [now apply instance_natural with Drain | now apply rounds_spec]. }
  { now apply instance_op. }
  destruct (Harrived s0 Hs0) as [Hdone Hall]; [apply begun_spec; lia|].
  destruct (reachable_stages T s0 a n d Hs0) as (_ & _ & _ & Hqueued).
  unfold landed in Hqueued. rewrite Hempty, Hpost in Hqueued. cbn in Hqueued.
  destruct (reachable_stages T s a n d Hs) as (? & ? & _).
  pose proof (leads_grows T _ _ Hleads) as Hgrows.
  pose proof (pc_grows _ _ Hgrows a). pose proof (popped_grows _ _ Hgrows a n d).
  pose proof (sent_final _ _ Hgrows a n). lia.
Qed.

(** An ordered message has landed after a wait for a later ordered packet, and then a drain. *)
Lemma flagged_landed s a j d b max polling j' o k packets w count polling' i i' : reachable T s ->
  has a j (Post d max true polling (whole b)) -> has a j' o -> j < j' ->
  is_ordered o = true -> feeds o (d, k) packets ->
  has d w (Wait (d, k) count polling') -> has d i Drain -> w < i < i' ->
  landed_upto s a j (d, b) (begun T s d i').
Proof.
  intros Hs Hpost Hflag Hj Hordered Hfeeds Hwait Hdrain Hi r Hr.
  pose proof (has_size T _ _ _ Hdrain) as Hsize. pose proof (instance_op T a r j _ Hpost) as Hop.
  unfold all_landed, landed. rewrite Hop. cbn [Post is_post does fst].
  pose proof (program_order T s d i (i' - 1) Hsize).
  destruct (empty_after_drain s d i a (instance a r j) r Hs Hdrain);
    [lia | | now rewrite Hop | lia].
  intros s0 Hs0 Hbegun. pose proof (program_order T s0 d w (i - 1) Hsize).
  destruct (tight_complete T Hcounted s0 d w (d, k) count polling' a j' o packets r)
    as (Hsent & Hall & _);
    auto using always_tight; [lia|]. cbn [fst] in Hall.
  apply rounds_spec in Hsent; [|eauto using has_size].
  pose proof (instance_natural T a r j _ Hpost (proj1 Hr)).
  destruct (feeder_sent T Hcounted s0 a j' o _ _ r Hs0 Hflag Hfeeds (proj1 Hr)) as [Hpackets _].
  assert (instance a r j < instance a r j') by (unfold Rounds.instance; lia). split; [lia|].
  apply (overtakes_false T s0 a (instance a r j') d); rewrite ?Hop, ?(instance_op T a r j' o Hflag);
    unfold stays_behind; cbn; try easy; try lia. apply reachable_lanes; easy || lia.
Qed.

(** How a write at position [j] of [a] and a read at position [i] of [c] are kept in turn. *)
Definition in_turn (b : place) (a j : Z) (o : op) (c i : Z) : Prop :=
  if is_store o then a = c /\ i <= j
  else gated T a j c i /\ forall s, reachable T s -> landed_upto s a j b (begun T s c i).

Record buffered : Prop := {
  period_positive : 0 < period T;
  writes_read a j o b : has a j o -> In b (written o) ->
    exists c i o', has c i o' /\ read_by o' = Some (b, 0);
  writes_in_turn a j o b c i o' :
    has a j o -> In b (written o) -> has c i o' -> read_by o' = Some (b, 0) ->
    step_at T a j = step_at T c i /\ in_turn b a j o c i }.

Hypothesis Hbuffered : buffered.

(** A clear is half a step after the writes of its round. *)
Definition late (o : op) : Z := if is_store o then 1 else 0.

Lemma instance_label a r j o w : has a j o -> writes o = Some w ->
  label T a (instance a r j) w = (r * period T + step_at T a j, late o).
Proof.
  intros Hhas. unfold label. rewrite (instance_step T a r j o) by easy.
  destruct (counted_basic T Hcounted _ _ _ Hhas) as [? ? []| | | | | | |]; intros [= <-]; cbn; f_equal; lia.
Qed.

Lemma landed_before_read s a j o b c i o' r : reachable T s ->
  has a j o -> In b (written o) -> has c i o' -> read_by o' = Some (b, 0) ->
  0 <= r -> r + late o < begun T s c i -> all_landed T s a (instance a r j) (fst b) = true.
Proof.
  intros Hs Hhas Hb Hhas' Hread Hr.
  destruct (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas Hb Hhas' Hread) as [_ Hturn].
  unfold in_turn, late in *.
  destruct (is_store o) eqn:Hstore; intros Hearly; [|apply Hturn; easy || lia].
  destruct Hturn as [-> Hij]. apply (all_landed_spec s c r j o b Hs Hhas). split; [|now left].
  pose proof (within_a_round T s c (i - 1) j). unfold Rounds.has in *. lia.
Qed.

Lemma read_before_landed s a j o b c i o' r : reachable T s ->
  has a j o -> In b (written o) -> has c i o' -> read_by o' = Some (b, 0) ->
  some_landed T s a (instance a r j) (fst b) = true -> r + late o <= rounds s c i.
Proof.
  intros Hs Hhas Hb Hhas' Hread.
  destruct (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas Hb Hhas' Hread) as [_ Hturn].
  unfold some_landed, in_turn, late in *. rewrite (instance_op T a r j o Hhas).
  unfold is_store in *. destruct (injects o); cbn [negb] in *; intros Hlanded%Z.ltb_lt; cycle 1.
  - destruct Hturn as [-> Hij]. apply rounds_spec in Hlanded; [|eauto using has_size].
    pose proof (program_order T s c i j). unfold Rounds.has in *. lia.
  - pose proof (landed_bounds T s a (instance a r j) (fst b) Hs).
    pose proof (arrived_sent T s a (instance a r j) (fst b) Hs).
    pose proof (sent_begun T s a r j o Hs Hhas).
    pose proof (gate_holds T s a j o c i o' (always_in_step T Hcounted s Hs) Hhas Hhas'
      (proj1 Hturn)). lia.
Qed.

Lemma reading_instance s a c n x : reachable T s -> enabled T s a -> reading s a = Some (c, n) ->
  reads (op_of T c n) = Some x -> exists i, has c i (op_of T c n) /\
    read_by (op_of T c n) = Some ((holder (op_of T c n), buffer (fst x)), 0) /\
    expected T c n x = (rounds s c i * period T + step_at T c i, 0) /\ begun T s c i = rounds s c i + 1.
Proof.
  intros Hs Henabled (Hactive & [Hn _] & Hpc)%(reading_begun T s a c n Hs Henabled) Hx.
  destruct (instance_exists T c n Hactive Hn) as (r & i & E & _ & Hhas). exists i. split; [easy|].
  pose proof (has_size T _ _ _ Hhas) as Hsize. pose proof (instance_step T c r i _ Hhas) as Hstep.
  destruct (counted_basic T Hcounted _ _ _ Hhas); try easy; injection Hx as <-; cbn in Hpc;
    (destruct (rounds_at T s c r i Hsize) as [-> ->]; [congruence|]);
    unfold expected; cbn; now rewrite E, Hstep, Z.sub_0_r.
Qed.

Lemma writes_instance c n w d x : writes_over T c n w d x ->
  exists r j o, n = instance c r j /\ 0 <= r /\ has c j o /\ In (d, buffer x) (written o) /\
    0 <= late o <= 1 /\ label T c n w = (r * period T + step_at T c j, late o).
Proof.
  intros (Hactive & Hn & Hw & Hd & [->%Z.eqb_eq _]%andb_prop).
  destruct (instance_exists T c n Hactive Hn) as (r & j & E & ? & Hhas). exists r, j, (op_of T c n).
  do 3 (split; [easy|]). split; [|split].
  - unfold written. rewrite Hw. destruct w as [y ?]. now apply (in_map (fun d => (d, buffer y))).
  - unfold late. now destruct (is_store _).
  - rewrite E at 1. now apply instance_label.
Qed.

Lemma no_premature_read s : reachable T s -> ~ violation T s PrematureRead.
Proof.
  intros Hs (act & c & m & x & a & n & w & Henabled & Hreading & Hx & Hwrites & _ & Hlabel & Hmissing).
  destruct (reading_instance s act c m x Hs Henabled Hreading Hx) as (i & Hhas' & Hread & Hexpected & Hat).
  destruct (writes_instance _ _ _ _ _ Hwrites) as (r & j & o & -> & Hr & Hhas & Hb & Hlate & E).
  rewrite Hexpected, E, (proj1 (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas Hb Hhas' Hread)) in Hlabel.
  pose proof (period_positive Hbuffered). unfold older in Hlabel. cbn [fst snd] in Hlabel.
  apply not_true_iff_false in Hmissing. apply Hmissing, (landed_before_read s a j o _ c i _ r Hs Hhas Hb Hhas' Hread Hr).
  clear Hmissing. nia.
Qed.

Lemma no_overwrite s : reachable T s -> ~ violation T s Overwrite.
Proof.
  intros Hs (act & c & m & x & a & n & w & Henabled & Hreading & Hx & Hwrites & Hlabel & Hlanded).
  destruct (reading_instance s act c m x Hs Henabled Hreading Hx) as (i & Hhas' & Hread & Hexpected & _).
  destruct (writes_instance _ _ _ _ _ Hwrites) as (r & j & o & -> & Hr & Hhas & Hb & Hlate & E).
  rewrite Hexpected, E, (proj1 (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas Hb Hhas' Hread)) in Hlabel.
  pose proof (period_positive Hbuffered). unfold older in Hlabel. cbn [fst snd] in Hlabel.
  apply (read_before_landed s a j o _ c i _ r Hs Hhas Hb Hhas' Hread) in Hlanded. nia.
Qed.

Lemma no_stale_write s : reachable T s -> ~ violation T s StaleWrite.
Proof.
  intros Hs (act & a1 & n1 & d & w1 & a2 & n2 & w2 & Henabled & Hlanding & Hw & Hwrites2 & _ & Hlabel & Hlanded).
  unfold enabled in Henabled. destruct (step T s act) as [s'|] eqn:Hstep; [clear Henabled | easy].
  destruct (landing_lands T s act s' a1 n1 d Hs Hstep Hlanding) as (Hactive & Hn & Hd & Hmissing & _).
  assert (Hwrites1 : writes_over T a1 n1 w1 d (whole (buffer (fst w1)))).
  { repeat split; try easy. unfold overlap. cbn. now rewrite Z.eqb_refl. }
  destruct (writes_instance _ _ _ _ _ Hwrites1) as (r1 & j1 & o1 & -> & Hr1 & Hhas1 & Hb1 & Hlate1 & E1).
  destruct (writes_instance _ _ _ _ _ Hwrites2) as (r2 & j2 & o2 & -> & Hr2 & Hhas2 & Hb2 & Hlate2 & E2).
  cbn [buffer] in Hb1. set (b := (d, buffer (fst w1))) in *. change d with (fst b) in Hmissing, Hlanded.
  destruct (writes_read Hbuffered _ _ _ _ Hhas1 Hb1) as (c & i & o & Hhas & Hread).
  destruct (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas1 Hb1 Hhas Hread) as [Hstep1 _].
  destruct (writes_in_turn Hbuffered _ _ _ _ _ _ _ Hhas2 Hb2 Hhas Hread) as [Hstep2 _].
  pose proof (period_positive Hbuffered). rewrite E1, E2 in Hlabel. unfold older in Hlabel. cbn [fst snd] in Hlabel.
  assert (Horder : r1 < r2 \/ r1 = r2 /\ late o1 < late o2) by nia. clear Hlabel.
  destruct (Z.eq_dec (late o1) 0) as [Hplain|Hclear].
  - apply (read_before_landed s a2 j2 o2 b c i o) in Hlanded; try easy.
    pose proof (program_order T s c (i - 1) i (has_size T _ _ _ Hhas)).
    rewrite (landed_before_read s a1 j1 o1 b c i o) in Hmissing; easy || lia.
  - assert (Hself : is_store o1 = true /\ read_by o1 = Some (b, 0)).
    { destruct (counted_basic T Hcounted _ _ _ Hhas1); try easy. now destruct Hb1 as [<-|[]]. }
    apply (read_before_landed s a2 j2 o2 b a1 j1 o1) in Hlanded; try easy.
    rewrite (proj2 (all_landed_spec s a1 r1 j1 o1 b Hs Hhas1)) in Hmissing; [easy|].
    split; [lia | now left].
Qed.

Theorem counted_safe rank : polls_everywhere T -> ranked T rank -> safe T.
Proof.
  intros Hpolls Hranked s [] Hs;
    eauto using no_premature_read, no_overwrite, no_stale_write, no_lost_count, no_overflow,
      no_deadlock.
Qed.

End Buffers.

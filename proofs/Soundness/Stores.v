(** The invariant of flags: the stores land in their order, so a flag holds the last of a prefix.
    An await therefore passes after its store, and before its spoiler. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Flags.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted.

(** Just the stores up to [top] have landed. *)
Definition last_store (T : table) (C : certificate) (s : state) (f : place) (top : Z) : Prop :=
  let h := flag_info C f in
  -1 <= top /\ (forall x, holds T s (numbered T (storers h) x) <-> x <= top) /\
  flag_value s f = if top <? 0 then flag_start T f else stored_value T f h top.

Definition flags_current (T : table) (C : certificate) (s : state) : Prop :=
  forall f, flag_listed C f = true -> exists top, last_store T C s f top.

Lemma first_pass_least how held wanted stride q : 0 <= stride -> 0 <= q ->
  passes how (held - q * stride) wanted = true -> exists least, first_pass how held wanted stride = Some least /\ least <= q.
Proof.
  intros Hstride Hq H; unfold first_pass; destruct (passes how held wanted) eqn:Hfirst; [eauto|].
  destruct how; cbn in *; [|nia]; assert (E : held - wanted = q * stride) by lia.
  assert (0 < stride /\ 0 < q) as [? ?] by nia; rewrite E, Z.mod_mul, Z.div_mul by lia.
  replace (_ && _) with true by nia; now exists q.
Qed.

Lemma passes_shifted how held wanted gain : passes how (held + gain) (wanted + gain) = passes how held wanted.
Proof. destruct how; cbn; lia. Qed.

Section Stores.
Context {T : table} {C : certificate} (A : accepted T C).

Lemma await_checked c i f how wanted : active T c = true -> 0 <= i < size T c ->
  does (program T c i) = Local (Awaits f how wanted) ->
  let h := flag_info C f in let a := await_info C c i in
  flag_listed C f = true /\ stays_true T C c i f how wanted h a = true /\
  forall x, awaited a = Some x -> waits_for T C c i f how wanted h a x = true.
Proof.
  intros Hc Hi Hop; pose proof (awaited_checked _ _ A c i Hc Hi) as H.
  pose proof (spoilers_checked _ _ A c i Hc Hi) as Hstays.
  unfold await_follows_store, await_not_missed, await_of, needs_of in *; rewrite Hop in *.
  apply andb_prop in H as [? H]; repeat split; trivial; intros x E; now rewrite E in H.
Qed.

Section Flag.
Variable f : place.
Hypothesis listed : flag_listed C f = true.
Notation h := (flag_info C f).
Notation N := (items (storers h)).
Notation store := (numbered T (storers h)).
Notation value := (stored_value T f h).

Lemma flag_facts : 0 <= flag_stride T f /\ 0 < N /\ forall j, 0 <= j < N ->
  store_real T C f j (item (storers h) j) = true /\
  lands_after T C (store (j + 1)) (item (storers h) j) = true /\
  (rising h = true -> value j <= value (j + 1)).
Proof.
  destruct (andb_prop _ _ (flag_checked _ _ A f listed)) as [[?%Z.leb_le ?%Z.ltb_lt]%andb_prop Hall].
  do 2 (split; [assumption|]); intros j [[? ?]%andb_prop Hrise]%(all_below_spec _ _ Hall)%andb_prop.
  do 2 (split; [assumption|]); intros E; rewrite E in Hrise; now apply Z.leb_le.
Qed.

Lemma stores_exist : 0 < N.
Proof. apply flag_facts. Qed.

Lemma completion_of c n d : who (completion T c n d) = c /\ instance (completion T c n d) = n.
Proof. unfold completion; now destruct does. Qed.

Lemma store_facts j : 0 <= j < N -> exists c i v, item (storers h) j = completion T c i (fst f) /\
  active T c = true /\ 0 <= i < size T c /\ In (fst f) (receivers (op_of T c i)) /\
  stores (op_of T c i) = Some (snd f, v) /\ (injects (op_of T c i) = true -> packets_of (op_of T c i) = 1) /\
  store_slot C (item (storers h) j) = j.
Proof.
  intros [H _]%flag_facts; unfold store_real, stored_by in H; set (e := item _ j) in *; split_ands.
  destruct stores as [[name v]|] eqn:E; [|discriminate]; exists (who e), (instance e), v; cbn [fst] in *.
  unfold receivers; rewrite E, <- below_spec; destruct injects; split_ands; [rewrite <- goes_to_in | cbn [In]];
    repeat split; eauto using same_event_eq, (sends_to_sound T C); try (do 2 f_equal; lia); lia.
Qed.

Lemma value_shift x q : value (x + q * N) = value x + q * flag_stride T f.
Proof. pose proof stores_exist; unfold stored_value; rewrite Z_mod_plus_full, Z.div_add; lia. Qed.

Lemma store_spec x : exists c n v, store x = completion T c n (fst f) /\ (0 <= x <-> 0 <= n) /\
  In (fst f) (receivers (op_of T c n)) /\ stores (op_of T c n) = Some (snd f, v) /\
  (injects (op_of T c n) = true -> packets_of (op_of T c n) = 1) /\ value x = in_round T c n f v.
Proof.
  destruct (split_round x N stores_exist) as (j & q & -> & Hj).
  destruct (store_facts j Hj) as (c & i & v & E & _ & Hi & ? & Hstores & ? & _); exists c, (i + q * size T c), v.
  unfold stored_value, in_round, stored_by; rewrite numbered_round, mod_round, !div_round, E by assumption.
  destruct (completion_of c i (fst f)) as [-> ->]; rewrite completion_shift, op_of_shift, Hstores.
  repeat split; auto; clear - Hi Hj; destruct (Z.lt_ge_cases q 0); nia.
Qed.

Lemma store_injective x y : store x = store y -> x = y.
Proof.
  destruct (split_round x N stores_exist) as (j & q & -> & Hj), (split_round y N stores_exist) as (j' & q' & -> & Hj').
  destruct (store_facts j Hj) as (c & i & _ & E & _ & Hi & _ & _ & _ & Hslot).
  destruct (store_facts j' Hj') as (c' & i' & _ & E' & _ & Hi' & _ & _ & _ & Hslot').
  rewrite !numbered_round by assumption; intros [Hsame ->]%shift_injective; [congruence | rewrite E | rewrite E'].
  - now destruct (completion_of c i (fst f)) as [-> ->].
  - now destruct (completion_of c' i' (fst f)) as [-> ->].
Qed.

Lemma lander_listed c n v : active T c = true -> 0 <= n -> In (fst f) (receivers (op_of T c n)) ->
  stores (op_of T c n) = Some (snd f, v) -> exists x, store x = completion T c n (fst f).
Proof.
  intros Hc _; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _ & ->); intros Hd Hstores.
  pose proof (stores_checked _ _ A c i Hc Hi) as H; unfold stores_listed in H; rewrite Hstores in H.
  apply (proj1 (forallb_forall _ _) H) in Hd; rewrite <- surjective_pairing, listed in Hd.
  apply event_listed_spec in Hd as [Hslot E]; eexists; now rewrite (numbered_round T _ _ r Hslot), E, completion_shift.
Qed.

Lemma store_early s x : reachable T s -> x < 0 -> holds T s (store x).
Proof.
  intros R Hx; destruct (store_spec x) as (c & n & _ & -> & Hn & _); apply holds_negative; [assumption|].
  rewrite (proj2 (completion_of _ _ _)); lia.
Qed.

(** A store is one action. *)
Lemma store_landed s c n d : reachable T s -> 0 <= n ->
  (injects (op_of T c n) = true -> packets_of (op_of T c n) = 1) ->
  holds T s (completion T c n d) <-> some_landed T s c n d = true.
Proof.
  clear A listed; intros R Hn; pose proof (sent_packets T s c n R) as Hsent.
  pose proof (landed_sent T s c n d R) as Hbounds; pose proof (sent_real T s c n R) as Hreal; revert Hsent Hbounds.
  unfold some_landed, completion, holds, progress, landed, injects, is_post, packets_of; destruct does; cbn; lia.
Qed.

Lemma store_lands_after s x e : orderly T C s -> lands_after T C (store x) e = true -> entails T s (store x) e.
Proof.
  intros O; apply lands_after_entails; [exact _ | assumption|].
  destruct (store_spec x) as (c & n & _ & -> & _ & _ & _ & Hone & _).
  destruct (completion_of c n (fst f)) as [-> ->]; unfold completion, injects, packets_of in *.
  destruct does; [now rewrite Hone | now specialize (Hone eq_refl) | reflexivity].
Qed.

Lemma store_follows s x : orderly T C s -> holds T s (store (x + 1)) -> holds T s (store x).
Proof.
  intros O; destruct (split_round x N stores_exist) as (j & q & -> & Hj).
  rewrite Z.add_shuffle0, <- numbered_shift, numbered_round by (assumption || exact stores_exist).
  now apply store_lands_after, flag_facts.
Qed.

Lemma fresh_store s a s' x : reachable T s -> step T s a = Some s' -> holds T s' (store x) ->
  holds T s (store x) \/ exists c n v, landing T s a = Some (c, n, fst f) /\
    stores (op_of T c n) = Some (snd f, v) /\ store x = completion T c n (fst f).
Proof.
  intros R H; destruct (Z.lt_ge_cases x 0) as [|Hx]; [auto using store_early|].
  destruct (store_spec x) as (c & n & v & -> & [Hn%(fun H => H Hx) _] & Hd & Hstores & Hone & _).
  pose proof (leads_on T _ _ _ _ R H); rewrite !store_landed by assumption.
  destruct (some_landed T s c n _) eqn:Hbefore; [auto | right]; eauto 7 using lands_by_landing.
Qed.

Lemma last_store_initial : last_store T C (initial T) f (-1).
Proof.
  pose proof (leads_here T (initial T)) as R; split; [easy | split; [|reflexivity]]; intros x; split.
  - destruct (store_spec x) as (c & n & _ & -> & Hn & _); intros [Hdone _].
    rewrite (proj2 (completion_of _ _ _)) in Hdone; cbn in Hdone; lia.
  - intros; apply store_early; [assumption | lia].
Qed.

Lemma last_store_step s a s' top : reachable T s -> step T s a = Some s' -> orderly T C s' ->
  last_store T C s f top -> exists top', last_store T C s' f top'.
Proof.
  intros R H O (Htop & Hupto & Hvalue); pose proof (fun x => fresh_store s a s' x R H) as Hfresh.
  assert (Hkept : forall x, x <= top -> holds T s' (store x)).
  { intros x Hx; now apply (holds_stable T s s' _ R (leads_step _ _ _ _ H)), Hupto. }
  assert (Hcases : (exists c n v, landing T s a = Some (c, n, fst f) /\ stores (op_of T c n) = Some (snd f, v)) \/
    flags_after T s a f = flag_value s f /\
    forall c n v, landing T s a = Some (c, n, fst f) -> stores (op_of T c n) <> Some (snd f, v)).
  { clear; unfold flags_after, set_place; destruct landing as [[[c n] d]|]; [|now right].
    destruct (stores (op_of T c n)) as [[name v]|] eqn:E; [destruct (same_spec f (d, name)) as [->|]|];
      [left; eauto | right; split; [reflexivity | destruct f; cbn; congruence] ..]. }
  unfold last_store; rewrite (step_flags T _ _ _ H); destruct Hcases as [(c & n & v & Hlanding & Hstores)|[-> Hnone]].
  - destruct (landing_lands T _ _ _ _ _ _ R H Hlanding) as (Hc & Hn & Hd & Hbefore & Hafter).
    destruct (lander_listed c n v Hc Hn Hd Hstores) as [y Hy].
    destruct (store_spec y) as (c' & n' & v' & E & _ & _ & Hstores' & Hone & Hstored).
    assert (c' = c /\ n' = n) as [-> ->].
    { rewrite Hy in E; destruct (completion_of c n (fst f)), (completion_of c' n' (fst f)); split; congruence. }
    apply (store_landed s' c n _ (proj1 O) Hn Hone) in Hafter; rewrite <- Hy in Hafter.
    assert (Hnew : ~ y <= top) by (rewrite <- Hupto, Hy; intros ?%completion_landed; congruence).
    assert (Honly : forall x, holds T s' (store x) -> x <= top \/ x = y).
    { intros x [?%Hupto|(? & ? & _ & ? & _ & ?)]%Hfresh; [now left | right; apply store_injective; congruence]. }
    assert (y = top + 1) as ->.
    { pose proof (store_follows s' (y - 1) O) as Hprevious; rewrite Z.sub_add in Hprevious.
      destruct (Honly _ (Hprevious Hafter)); lia. }
    exists (top + 1); split; [lia|]; split.
    + intros x; split; [intros ?%Honly; lia|]; destruct (Z.eq_dec x (top + 1)) as [->|]; [easy|].
      intros; apply Hkept; lia.
    + unfold flags_after, set_place; rewrite Hlanding, Hstores, <- surjective_pairing, (proj2 (same_eq f f) eq_refl).
      replace (top + 1 <? 0) with false by lia; congruence.
  - exists top; split; [|split; [split|]]; auto.
    intros [?%Hupto|(c & n & v & Hlanding & Hstores & _)]%Hfresh; [assumption|]; now apply Hnone in Hstores.
Qed.

Lemma values_rise x y : rising h = true -> x <= y -> value x <= value y.
Proof.
  intros Hrising; apply (rises_by_rounds _ N _ stores_exist value_shift); intros; now apply flag_facts.
Qed.

(** * Awaits *)

Section Await.
Variables (s : state) (c : client) (i r : Z) (how : test) (wanted top : Z) (a : await_hints).
Hypotheses (O : orderly T C s) (Hlast : last_store T C s f top) (Hr : 0 <= r) (Hpc : pc s c = i + r * size T c).

Lemma stale_is_gone held x q : stale_values_gone T f how wanted h a held x = true -> 0 <= q ->
  passes how (held - q * flag_stride T f) wanted = true -> gone a (x - q * N) = true.
Proof.
  unfold stale_values_gone; destruct flag_facts as (Hstride & HN & _); intros H Hq.
  intros (least & E & Hleast)%first_pass_least; trivial; rewrite E in H.
  unfold gone in *; destruct since; [clear - H Hleast HN; nia | discriminate].
Qed.

Lemma waits_for_sound x : waits_for T C c i f how wanted h a x = true ->
  passes how (flag_value s f) (wanted + r * flag_stride T f) = true -> holds T s (store (x + r * N)).
Proof.
  intros [[Hsince Hstart]%andb_prop Hstale]%andb_prop; destruct Hlast as (Htop & Hupto & ->).
  pose proof stores_exist as HN; intros Hpasses; apply Hupto, Z.nlt_ge; intros Hearly.
  rewrite <- (passes_shifted _ _ _ (- r * flag_stride T f)) in Hpasses.
  replace (wanted + _ + _) with wanted in Hpasses by ring.
  assert (Hthere : gone a (top - r * N) = false).
  { unfold gone; destruct since as [first|]; [|reflexivity]; apply Z.ltb_ge, Z.le_add_le_sub_r, Hupto.
    rewrite <- numbered_shift by assumption; apply (follows_sound _ _ _ _ _ O Hsince), holds_begun_in.
    now rewrite Hpc. }
  clear Hsince; apply not_true_iff_false in Hthere as Hnot; apply Hnot; clear Hnot; destruct (Z.ltb_spec top 0).
  - clear Hstale; pose proof (strides_le (0 - x) N r HN) as Hround; set (first := Z.max 0 _) in *.
    apply (stale_is_gone _ _ (r - first)) in Hstart; [|lia|]; [rewrite <- Hstart | rewrite <- Hpasses]; f_equal; lia.
  - clear Hstart; rewrite <- value_shift in Hpasses; apply orb_prop in Hstale as [[Hrising Hless%Z.ltb_lt]%andb_prop|Hall].
    + pose proof (values_rise (top + - r * N) (x - 1) Hrising); destruct how; cbn [passes] in Hpasses; lia.
    + destruct (split_round (x - 1 - (top - r * N)) N HN) as (j & q & E & Hj).
      assert (Hq : 0 <= q) by (clear - E Hj Hearly; nia).
      replace (top - r * N) with (x - 1 - j - q * N) by lia; apply (stale_is_gone (value (x - 1 - j))); trivial.
      * apply (all_below_spec _ _ Hall); unfold gone in Hthere; clear - Hthere Hj Hq E; destruct since; nia.
      * replace (top + - r * N) with (x - 1 - j + - q * N) in Hpasses by lia.
        rewrite value_shift in Hpasses; rewrite <- Hpasses; f_equal; ring.
Qed.

Lemma stays_true_sound : stays_true T C c i f how wanted h a = true -> holds T s (store (latest a + r * N)) ->
  passes how (flag_value s f) (wanted + r * flag_stride T f) = true.
Proof.
  intros [Hstart H]%andb_prop; destruct Hlast as (Htop & Hupto & ->); destruct flag_facts as (Hstride & HN & _).
  intros Hlanded%Hupto; destruct (Z.ltb_spec top 0).
  { clear H; assert (r = 0) as -> by (clear - Hstart Hlanded Hr HN H0; nia); rewrite Z.add_0_r; lia. }
  clear Hstart; replace top with (latest a + (top - r * N - latest a) + r * N) by ring.
  rewrite value_shift, passes_shifted; destruct (spoiler a) as [x|].
  - apply andb_prop in H as [[_ Hall]%andb_prop Hafter]; apply (all_below_spec _ _ Hall); split; [lia|].
    enough (~ x + r * N <= top) by lia; rewrite <- Hupto, <- numbered_shift by assumption.
    intros Hpassed%(store_lands_after s _ _ O Hafter)%holds_passed_in; lia.
  - apply orb_prop in H as [[[Hhow Hrising]%andb_prop Hall]%andb_prop | [Hhow Hall]%andb_prop].
    + pose proof (all_below_spec _ _ Hall 0 ltac:(lia)) as Hfirst; cbv beta in Hfirst; clear Hall.
      pose proof (values_rise (latest a + 0) (latest a + (top - r * N - latest a)) Hrising).
      destruct how; [discriminate | cbn [passes] in *; lia].
    + destruct (split_round (top - r * N - latest a) N HN) as (j & q & E & Hj).
      assert (Hq : 0 <= q) by (clear - E Hj Hlanded; nia); apply (all_below_spec _ _ Hall) in Hj.
      rewrite E, Z.add_assoc, value_shift; clear - Hj Hq Hhow Hstride; destruct how; cbn in *; nia.
Qed.

End Await.
End Flag.

Lemma await_passes s c i r f how wanted : orderly T C s -> flags_current T C s -> active T c = true ->
  0 <= i < size T c -> 0 <= r -> pc s c = i + r * size T c -> does (program T c i) = Local (Awaits f how wanted) ->
  let all := storers (flag_info C f) in
  holds T s (numbered T all (latest (await_info C c i) + r * items all)) -> ready T s c (Awaits f how wanted) = true.
Proof.
  intros O F Hc Hi Hr Hpc (Hf & Hstays & _)%await_checked; trivial; destruct (F f Hf) as [top Hlast].
  cbn; unfold in_round; rewrite Hpc, div_round by assumption; now apply (stays_true_sound f Hf s c i r _ _ top).
Qed.

End Stores.

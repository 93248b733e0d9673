(** In a cell that has no race, a member starts only after those of earlier layers that it
    conflicts with have ended. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Buffers.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Invariant.

(** A read, or a write, whose end is the event [e] may have started. *)
Definition started (T : table) (s : state) (u : usage) (e : event) : Prop :=
  if is_reading u then instance e <= pc s (who e) else under_way T s e.

Section Layers.
Context {T : table} {C : certificate} (A : accepted T C).

(** * When a write lands *)

Lemma posted_after_polls_sound s c n d e r q : faithful T C s -> posted_after_polls T C c n d e = true ->
  r * size T c <= q * size T c -> 0 < landed T s c (n + q * size T c) d -> holds T s (shift T r e).
Proof.
  intros F [[[<-%Z.eqb_eq Hstage]%andb_prop Hpost]%andb_prop [Hnone Hgate]%andb_prop]%andb_prop Hr.
  unfold landed; rewrite op_of_shift, Hpost; clear Hpost.
  induction F as [|s a s' F IH H _]; [easy|]; pose proof (faithful_reachable T C s F) as R; intros Hpopped.
  apply (holds_stable T s s' _ R (leads_step _ _ _ _ H)).
  destruct (Z.lt_ge_cases 0 (popped s c (n + q * size T c) (who e))) as [|Hfirst]; [auto | clear IH].
  assert (Hpop : In (c, n + q * size T c) (fifo s (who e)) /\ polls (op_of T (who e) (pc s (who e))) = true).
  { apply Z.le_ngt in Hfirst; revert Hpopped; step_cases H; try tauto.
    apply andb_prop in Hguard as [_ ?]; unfold bump, set2, set.
    destruct (Z.eqb_spec c ac) as [<-|]; [|tauto].
    destruct (Z.eqb_spec (n + q * size T c) an) as [<-|]; [|tauto].
    destruct (Z.eqb_spec (who e) ad) as [<-|]; [|tauto]; rewrite Hfifo; auto using in_eq. }
  destruct Hpop as [(_ & _ & Hsent)%(in_fifo T _ _ _ _ R) Hpolls].
  destruct (sent_real T s c (n + q * size T c) R) as [_ Hbegun]; [clear - Hsent; lia|].
  apply (faithful_follows A s _ _ r F), holds_passed_in in Hgate; [|apply holds_begun_in; lia].
  apply holds_done; [exact Hstage|]; cbn; apply Z.nle_gt; intros Hearly.
  set (m := last_poll C (who e) (instance e)) in *.
  pose proof (all_below_spec _ _ Hnone (pc s (who e) - r * size T (who e) - m - 1)) as Hquiet.
  cbv beta in Hquiet; rewrite <- (op_of_shift T _ _ r) in Hquiet.
  replace (m + 1 + _ + _) with (pc s (who e)) in Hquiet by ring; rewrite Hpolls in Hquiet.
  discriminate Hquiet; lia.
Qed.

Lemma comes_after_sound s u m e r q : faithful T C s -> comes_after T C u m e = true -> r <= q ->
  started T s u (shift T q (opening m)) -> holds T s (shift T r e).
Proof.
  intros F [Hsize%Z.ltb_lt H]%andb_prop Hr; pose proof (faithful_reachable T C s F) as R.
  unfold started, under_way, lands_after in *.
  change (is_done (shift T q (opening m))) with (is_done (opening m)); cbn [shift opening who instance dest] in *.
  set (c := who (final m)) in *; apply (Z.mul_le_mono_nonneg_r _ _ (size T c)) in Hr; [|now apply Z.lt_le_incl].
  destruct (is_reading u); [intros ?; apply (faithful_follows A s _ _ r F H), holds_begun_in; clear H; lia|].
  destruct (is_done (opening m)) eqn:Hdone; intros Hsome.
  { apply (faithful_follows A s _ _ r F H), holds_done; [exact Hdone|]; clear H; cbn; fold c; lia. }
  pose proof (landed_bounds T s c (earliest m + q * size T c) (dest (final m)) R).
  apply orb_prop in H as [[H|H]%orb_prop|H].
  - apply (behind_sound T C s _ _ _ _ r q R H Hr); clear H; lia.
  - exact (posted_after_polls_sound s _ _ _ _ r q F H Hr Hsome).
  - apply (faithful_follows A s _ _ r F H), holds_begun_in; clear H.
    pose proof (landed_sent T s c (earliest m + q * size T c) (dest (final m)) R).
    destruct (sent_real T s c (earliest m + q * size T c) R); lia.
Qed.

(** * One cell

    Its layers are numbered through all rounds. *)

Variable layers : slice layer.
Hypotheses (Hitems : 0 < items layers) (Hreal : cell_real T C layers = true).
Notation N := (items layers).
Notation at_ := (layer_at layers).

Definition member_of (x : Z) (m : member) : Prop :=
  exists j, 0 <= j < items (members (at_ x)) /\ item (members (at_ x)) j = m.

Definition head (x : Z) : member := item (members (at_ x)) 0.

Lemma layer_shift x q : at_ (x + q * N) = at_ x.
Proof. unfold layer_at; now rewrite Z_mod_plus_full. Qed.

Lemma opening_shift x q : opening_time T layers (x + q * N) = later_by T q (opening_time T layers x).
Proof. clear A Hreal; unfold opening_time, later_by; rewrite layer_shift, Z.div_add by lia; cbn; f_equal; lia. Qed.

Lemma layer_facts x : older (opening_time T layers x) (opening_time T layers (x + 1)) = true /\
  member_of x (head x) /\ implies T C (final (head x)) (opening (head x)) = true.
Proof.
  destruct (split_round x N Hitems) as (j & q & -> & Hj); unfold member_of, head.
  destruct (andb_prop _ _ (all_below_spec _ _ Hreal j Hj)) as [[Holder ?%Z.ltb_lt]%andb_prop ?].
  rewrite Z.add_shuffle0, !opening_shift; unfold layer_at; rewrite mod_round by assumption.
  split; [|split; [now exists 0 | assumption]]; clear - Holder; unfold older, later_by in *; cbn [fst snd]; lia.
Qed.

Lemma openings_rise x y : x <= y -> older (opening_time T layers y) (opening_time T layers x) = false.
Proof.
  intros Hxy; apply (stepwise (fun x y => older (opening_time T layers y) (opening_time T layers x) = false));
    [assumption | unfold older; lia|].
  intros z _; destruct (layer_facts z) as [H _]; unfold older in *; lia.
Qed.

Definition after (x y : Z) : Prop := forall m m', member_of x m -> member_of y m' ->
  comes_after T C (use (at_ x)) m (shift T (y / N - x / N) (final m')) = true.

Lemma layer_back x back : at_ (x mod N - back) = at_ (x - back).
Proof. unfold layer_at; now rewrite Zminus_mod_idemp_l. Qed.

Lemma no_race_back x back : race_back T C layers (x mod N) back = None -> after x (x - back).
Proof.
  unfold race_back; rewrite layer_back; intros H m m' (j & Hj & <-) (j' & Hj' & <-).
  apply (first_below_none _ _ (first_below_none _ _ H j' Hj')) in Hj; clear H.
  replace ((x - back) / N - x / N) with ((x mod N - back) / N); [now destruct comes_after|].
  rewrite (Z.div_mod x N) at 2 by lia; replace (N * _ + _ - back) with (x mod N - back + x / N * N) by ring.
  rewrite Z.div_add; lia.
Qed.

Variable s : state.
Hypothesis F : faithful T C s.
Let R := faithful_reachable T C s F.

Definition has_started (x : Z) (m : member) : Prop := started T s (use (at_ x)) (shift T (x / N) (opening m)).
Definition has_ended (x : Z) (m : member) : Prop := holds T s (shift T (x / N) (final m)).

(** All that the member comes after has happened. *)
Definition vouches (x : Z) (m : member) : Prop :=
  forall e, comes_after T C (use (at_ x)) m e = true -> holds T s (shift T (x / N) e).

Lemma vouched x y m m' : after x y -> member_of x m -> member_of y m' -> vouches x m -> has_ended y m'.
Proof.
  intros H Hm Hm' Hvouches; apply (H m m' Hm), Hvouches in Hm'; now rewrite shift_shift, Z.sub_add in Hm'.
Qed.

Lemma head_opened x : has_ended x (head x) -> holds T s (shift T (x / N) (opening (head x))).
Proof. apply (implies_sound T C s _ _ R), layer_facts. Qed.

Lemma solid_vouches x : solid T (at_ x) = true -> has_ended x (head x) -> vouches x (head x).
Proof.
  unfold solid; fold (head x); intros Hsolid Hopened%head_opened e [_ H]%andb_prop.
  destruct (is_reading _).
  - apply (faithful_follows A s _ _ _ F H), holds_begun_in, Z.lt_le_incl, Hopened.
  - exact (lands_after_entails T C s _ _ (facts_true s (invariant A s F)) Hsolid H _ Hopened).
Qed.

Lemma chained_sound : chained T C layers = true -> forall distance, 0 <= distance ->
  forall x m m', member_of x m -> vouches x m -> member_of (x - 1 - distance) m' -> has_ended (x - 1 - distance) m'.
Proof.
  intros Hchained; refine (Zlt_0_ind _ _); intros distance IH Hdistance x m m' Hm Hvouches.
  pose proof (all_below_spec _ _ Hchained _ (Z.mod_pos_bound x N Hitems)) as H; cbv beta zeta in H.
  rewrite !layer_back in H; destruct (race_back T C layers (x mod N) 1) eqn:Hfirst; [discriminate|].
  assert (Hthrough : forall back, 1 <= back <= distance -> solid T (at_ (x - back)) = true -> after x (x - back) ->
    member_of (x - 1 - distance) m' -> has_ended (x - 1 - distance) m').
  { intros back Hback Hsolid Hafter; replace (x - 1 - distance) with (x - back - 1 - (distance - back)) by ring.
    destruct (layer_facts (x - back)) as (_ & Hhead & _).
    apply (IH (distance - back) ltac:(clear - Hback; lia) _ _ _ Hhead); eauto using solid_vouches, vouched. }
  clear IH; apply no_race_back in Hfirst; destruct (Z.eq_dec distance 0) as [->|].
  { rewrite Z.sub_0_r; eauto using vouched. }
  apply orb_prop in H as [Hsolid|[Hsolid H]%andb_prop]; [apply (Hthrough 1); trivial; lia|].
  destruct (race_back T C layers (x mod N) 2) eqn:Hsecond; [discriminate|]; apply no_race_back in Hsecond.
  destruct (Z.eq_dec distance 1) as [->|]; [|apply (Hthrough 2); trivial; lia].
  replace (x - 1 - 1) with (x - 2) by ring; eauto using vouched.
Qed.

(** Either the pair of layers is checked, or it is of two writes with a read between them. *)
Lemma any_race_sound x y m m' : any_race T C layers = None -> y < x ->
  conflict (use (at_ x)) (use (at_ y)) = true -> member_of x m -> member_of y m' -> has_started x m ->
  has_ended y m' \/ is_reading (use (at_ x)) = false /\ is_reading (use (at_ y)) = false /\
                    exists z, y < z < x /\ is_reading (use (at_ z)) = true.
Proof.
  intros H Hxy Hconflict Hm Hm' Hstarted.
  destruct (split_round (x - y - 1) N Hitems) as (between & q & E & Hbetween).
  assert (Hq : 0 <= q) by (clear - E Hbetween Hxy; nia).
  pose proof (first_below_none _ _ (first_below_none _ _ H _ Hbetween) _ (Z.mod_pos_bound x N Hitems)) as Hpair.
  clear H; cbv beta zeta in Hpair; rewrite !layer_back, Z.sub_0_r in Hpair; fold (at_ x) in Hpair.
  assert (Hy : x - (between + 1) = y + q * N) by lia; rewrite Hy, layer_shift, Hconflict in Hpair.
  destruct (_ || _) eqn:Hchecked; [left | right].
  - apply no_race_back in Hpair; rewrite Hy in Hpair; specialize (Hpair m m' Hm).
    unfold member_of in Hpair; rewrite layer_shift, Z.div_add in Hpair by lia.
    apply (comes_after_sound s _ _ _ (x / N - q) _ F (Hpair Hm')) in Hstarted; [|clear - Hq; lia].
    rewrite shift_shift in Hstarted; unfold has_ended; now replace (y / N) with (y / N + q - x / N + (x / N - q)) by ring.
  - apply orb_false_elim in Hchecked as [[? ?]%orb_false_elim (j & Hj & Hread%negb_false_iff)%all_below_false].
    do 2 (split; [assumption|]); exists (x - (j + 1)); rewrite layer_back in Hread; split; [|assumption].
    clear - Hj Hy Hq Hitems; nia.
Qed.

Theorem layers_in_order x y m m' : cell_race T C layers = None -> y < x ->
  conflict (use (at_ x)) (use (at_ y)) = true -> member_of x m -> member_of y m' ->
  has_started x m -> has_ended y m'.
Proof.
  unfold cell_race; intros H Hxy Hconflict Hm Hm' Hstarted; destruct (_ && _) eqn:Hchained.
  - apply andb_prop in Hchained as [_ Hchained]; revert Hm'; replace y with (x - 1 - (x - 1 - y)) by ring.
    apply (chained_sound Hchained) with m; [lia | assumption|].
    intros e He; now apply (comes_after_sound s _ _ _ _ _ F He (Z.le_refl _)).
  - destruct (any_race_sound x y m m') as [|(Hx & Hy & z & [Hyz Hzx] & Hz)]; trivial.
    destruct (layer_facts z) as (_ & Hhead & _).
    destruct (any_race_sound x z m (head z)) as [Hended%head_opened|(_ & ? & _)]; trivial; [| |congruence].
    { now destruct (use (at_ x)), (use (at_ z)). }
    destruct (any_race_sound z y (head z) m') as [|(? & _)]; trivial; [| |congruence].
    + now destruct (use (at_ y)), (use (at_ z)).
    + unfold has_started, started; rewrite Hz; apply Z.lt_le_incl, Hended.
Qed.

End Layers.

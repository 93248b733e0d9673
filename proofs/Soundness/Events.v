(** What events mean, and why the checker's implications between them hold. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order.
From Tallyproof.Soundness Require Import Steps Arithmetic.

Lemma same_event_eq a b : same_event a b = true -> a = b.
Proof.
  destruct a as [sa ? ? ?], b as [sb ? ? ?]; unfold same_event; cbn; intros H; split_ands.
  f_equal; [now destruct sa, sb | now apply Z.eqb_eq ..].
Qed.

Lemma event_listed_spec all slot e : event_listed all slot e = true -> 0 <= slot < items all /\ item all slot = e.
Proof. now intros [?%below_spec ?%same_event_eq]%andb_prop. Qed.

Lemma listed_spec all slot k : listed all slot k = true -> 0 <= slot < items all /\ item all slot = k.
Proof. now intros [?%below_spec ?%same_eq]%andb_prop. Qed.

Lemma needs_local o needs : needs_of o = needs -> needs <> AtOnce -> does o = Local needs.
Proof. unfold needs_of; destruct does; congruence. Qed.

(** A class, so that the lemmas below find it for themselves. *)
Class fan_outs_real (T : table) (C : order_hints) : Prop :=
  fan_out_checked : forall c i, active T c = true -> 0 <= i < size T c -> fan_out_real T C c i = true.

Section Events.
Variables (T : table) (C : order_hints).
Context {fan_outs : fan_outs_real T C}.

Lemma sends_to_sound c n d : sends_to T C c n d = true -> goes_to (op_of T c n) d = true.
Proof.
  intros [Hc [Hslot%below_spec Hd%Z.eqb_eq]%andb_prop]%andb_prop.
  destruct (andb_prop _ _ (fan_outs c _ Hc (Z.mod_pos_bound n _ (active_size T c Hc)))) as [Hlength%Z.eqb_eq Hall].
  rewrite Hlength in Hslot; destruct (all_numbered_at _ _ _ _ Hall Hslot) as (x & Hx & E%Z.eqb_eq).
  apply goes_to_in; now rewrite <- Hd, E.
Qed.

(** How many of the event's packets have reached its stage. *)
Definition progress (s : state) (e : event) : Z :=
  match stage_of e with
  | Done => sent s (who e) (instance e)
  | Fetched => loaded T s (who e) (instance e) (dest e)
  | Arrived => arrived s (who e) (instance e) (dest e)
  | Popped => landed T s (who e) (instance e) (dest e)
  end.

Definition holds (s : state) (e : event) : Prop :=
  instance e < pc s (who e) /\ progress s e = sent s (who e) (instance e).

(** In this state [a] implies [b], and likewise in every other round. *)
Definition entails (s : state) (a b : event) : Prop :=
  forall r, holds s (shift T r a) -> holds s (shift T r b).

Definition facts_hold (s : state) (limit : Z) : Prop :=
  forall index, 0 <= index < limit ->
  entails s (premise (item (facts C) index)) (conclusion (item (facts C) index)).

Lemma holds_dec s e : holds s e \/ ~ holds s e.
Proof. unfold holds; lia. Qed.

Lemma holds_passed s c n : holds s (passed c n) <-> n < pc s c.
Proof. unfold holds; cbn; tauto. Qed.

Lemma holds_passed_in s r c n : holds s (shift T r (passed c n)) <-> n + r * size T c < pc s c.
Proof. apply holds_passed. Qed.

Lemma holds_begun_in s r c n : holds s (shift T r (begun c n)) <-> n + r * size T c <= pc s c.
Proof. unfold begun; rewrite holds_passed_in; lia. Qed.

Lemma shift_shift r q e : shift T r (shift T q e) = shift T (q + r) e.
Proof. unfold shift; cbn; f_equal; lia. Qed.

Lemma shift_zero e : shift T 0 e = e.
Proof. destruct e; unfold shift; cbn; f_equal; lia. Qed.

(** An event has one position and one round. *)
Lemma shift_injective a b q r : 0 <= instance a < size T (who a) -> 0 <= instance b < size T (who b) ->
  shift T q a = shift T r b -> a = b /\ q = r.
Proof.
  destruct a, b; cbn; intros Ha Hb [= -> -> E ->]; assert (q = r) by nia; subst; split; [f_equal|]; lia.
Qed.

Lemma numbered_round all j q : 0 <= j < items all -> numbered T all (j + q * items all) = shift T q (item all j).
Proof. intros; unfold numbered; now rewrite div_round, mod_round. Qed.

Lemma numbered_shift all x r : 0 < items all -> shift T r (numbered T all x) = numbered T all (x + r * items all).
Proof. intros; unfold numbered; rewrite shift_shift, Z_mod_plus_full, Z.div_add by lia; reflexivity. Qed.

Lemma holds_done s e : is_done e = true -> holds s e <-> instance e < pc s (who e).
Proof. unfold is_done, holds, progress; destruct stage_of; try discriminate; tauto. Qed.

Lemma progress_bounds s e : reachable T s -> 0 <= progress s e <= sent s (who e) (instance e).
Proof.
  intros R; pose proof (landed_bounds T s (who e) (instance e) (dest e) R).
  destruct (reachable_stages T s (who e) (instance e) (dest e) R) as (_ & ? & _).
  unfold progress; destruct stage_of; lia.
Qed.

Lemma progress_grows s s' e : grows s s' -> progress s e <= progress s' e.
Proof. intros []; unfold progress, loaded, landed; destruct (fetches _), (is_post _), stage_of; auto. Qed.

Lemma holds_stable s s' e : reachable T s -> leads_to T s s' -> holds s e -> holds s' e.
Proof.
  intros R L [Hdone Hall]; pose proof (leads_grows _ _ _ L) as G.
  pose proof (progress_bounds s' e (leads_trans _ _ _ _ R L)); pose proof (progress_grows _ _ e G).
  pose proof (pc_grows _ _ G (who e)); pose proof (sent_final _ _ G _ _ Hdone); split; lia.
Qed.

Lemma holds_negative s e : reachable T s -> instance e < 0 -> holds s e.
Proof.
  intros R H; pose proof (progress_bounds s e R); pose proof (pc_nonneg T s (who e) R).
  pose proof (sent_real T s (who e) (instance e) R); split; lia.
Qed.

Lemma holds_lower s a b : reachable T s -> who a = who b -> instance a = instance b ->
  dest a = dest b -> height (stage_of b) <= height (stage_of a) -> holds s a -> holds s b.
Proof.
  intros R; unfold holds, progress; intros -> -> ->.
  pose proof (landed_bounds T s (who b) (instance b) (dest b) R).
  destruct (reachable_stages T s (who b) (instance b) (dest b) R) as (_ & ? & _).
  destruct (stage_of a), (stage_of b); cbn; lia.
Qed.

Lemma sent_packets s c n : reachable T s -> 0 < packets_of (op_of T c n) ->
  sent s c n <= packets_of (op_of T c n) /\
  (0 <= n < pc s c <-> sent s c n = packets_of (op_of T c n)).
Proof.
  intros R; destruct (reachable_quota T s c n R) as (_ & ? & _ & Hsent & _ & Hdone & _).
  unfold quota in *; unfold packets_of; destruct does; lia.
Qed.

Lemma same_lane_sound s c n d e r q : reachable T s -> same_lane T c n d e = true ->
  goes_to (op_of T c (instance e)) d = true ->
  r * size T c <= q * size T c -> 0 < arrived s c (n + q * size T c) d -> holds s (shift T r e).
Proof.
  intros R H Hto Hr Harrived; unfold same_lane in H; split_ands.
  assert (who e = c /\ dest e = d) as [<- <-] by lia.
  destruct (Z.lt_ge_cases (instance (shift T r e)) 0) as [|Hreal]; [now apply holds_negative|].
  apply (holds_lower s (Event Arrived (who e) (instance (shift T r e)) (dest e))); auto; [cbn; lia|].
  pose proof (reachable_lanes T _ _ _ _ R Harrived) as Hlane; rewrite overtakes_false in Hlane.
  specialize (Hlane (instance (shift T r e))); cbn in Hlane, Hreal; rewrite !op_of_shift in Hlane.
  destruct (reachable_stages T s (who e) (n + q * size T (who e)) (dest e) R) as (_ & ? & _).
  destruct (reachable_stages T s (who e) (instance e + r * size T (who e)) (dest e) R) as (_ & ? & _).
  pose proof (sent_real T s (who e) (n + q * size T (who e)) R).
  split; cbn; lia.
Qed.

Lemma right_behind_sound s c n d e r q : reachable T s -> right_behind T C c n d e = true ->
  r * size T c <= q * size T c -> 0 < arrived s c (n + q * size T c) d -> holds s (shift T r e).
Proof. intros R [? ?%sends_to_sound]%andb_prop; now apply same_lane_sound. Qed.

(** A send that has all arrived has had a packet arrive, unless it is of a negative round. *)
Lemma arrival_shows s c n d e r : reachable T s -> 0 < packets_of (op_of T c n) ->
  who e = c -> instance e < n -> holds s (shift T r (Event Arrived c n d)) ->
  (0 < arrived s c (n + r * size T c) d -> holds s (shift T r e)) -> holds s (shift T r e).
Proof.
  intros R Hpackets <- Hearlier Hall H; destruct (Z.lt_ge_cases (n + r * size T (who e)) 0).
  { apply holds_negative; [assumption | cbn; lia]. }
  rewrite <- (op_of_shift T _ _ r) in Hpackets; pose proof (sent_packets s _ _ R Hpackets).
  apply H; unfold holds in Hall; cbn in Hall; lia.
Qed.

Lemma behind_earlier c n d e : behind T C c n d e = true -> who e = c /\ instance e < n.
Proof.
  intros [_ [H|H]%orb_prop]%andb_prop; unfold right_behind, same_lane in H; cbn [who instance] in H; split_ands; lia.
Qed.

Lemma behind_sound s c n d e r q : reachable T s -> behind T C c n d e = true ->
  r * size T c <= q * size T c -> 0 < arrived s c (n + q * size T c) d -> holds s (shift T r e).
Proof.
  intros R [[Hwho%Z.eqb_eq _]%andb_prop [H|[[Hfirst ?%Z.ltb_lt]%andb_prop Hsecond]%andb_prop]%orb_prop]%andb_prop
    Hr Harrived; [now apply (right_behind_sound s c n d e r q)|].
  apply (arrival_shows s c (relay C e) d); auto.
  - unfold right_behind, same_lane in Hfirst; split_ands; now apply Z.ltb_lt.
  - now apply (right_behind_sound s c n d _ r q).
  - now apply (right_behind_sound s c _ d e r r).
Qed.

Lemma behind_entails s a b : reachable T s -> 2 <= height (stage_of a) ->
  0 < packets_of (op_of T (who a) (instance a)) -> behind T C (who a) (instance a) (dest a) b = true ->
  entails s a b.
Proof.
  intros R Hstage Hpackets H r Ha; destruct (behind_earlier _ _ _ _ H).
  apply (arrival_shows s (who a) (instance a) (dest a)); auto.
  - now apply (holds_lower s (shift T r a)).
  - now apply (behind_sound s _ _ _ b r r).
Qed.

Lemma implies_sound s a b : reachable T s -> implies T C a b = true -> entails s a b.
Proof.
  intros R [Hwho%Z.eqb_eq H]%andb_prop; destruct (is_done b) eqn:Hdone.
  - intros r [Ha _]; apply holds_done; [assumption|]; cbn in *; rewrite <- Hwho; lia.
  - apply orb_prop in H as [H|[[?%Z.leb_le ?%Z.ltb_lt]%andb_prop ?]%andb_prop]; [|now apply behind_entails].
    intros r; apply holds_lower; cbn; rewrite ?Hwho; auto; lia.
Qed.

Lemma walk_sound s limit b p : reachable T s -> facts_hold s limit ->
  forall a, walk T C limit a b p = true -> entails s a b.
Proof.
  intros R F; induction p as [|[index round] p IH]; cbn [walk]; intros a H; [now apply implies_sound|].
  apply andb_prop in H as [Hindex%below_spec [Hfirst Hrest]%andb_prop]; intros r Ha.
  apply (IH _ Hrest); rewrite shift_shift; apply (F _ Hindex).
  rewrite <- shift_shift; now apply (implies_sound s _ _ R Hfirst).
Qed.

(** A state that is reached by an execution in which the given facts hold throughout. *)
Inductive faithful : state -> Prop :=
| faithful_initial : faithful (initial T)
| faithful_step s a s' : faithful s -> step T s a = Some s' -> facts_hold s' (given C) -> faithful s'.

Lemma faithful_reachable s : faithful s -> reachable T s.
Proof. induction 1; [apply leads_here | eapply leads_on; eassumption]. Qed.

Lemma reachable_faithful s : given C = 0 -> reachable T s -> faithful s.
Proof. intros E; induction 1; econstructor; try eassumption; rewrite E; intros index; lia. Qed.

(** A reachable state in which all the certificate's facts hold. *)
Definition orderly (s : state) : Prop := reachable T s /\ facts_hold s (items (facts C)).

Lemma follows_sound s a b : orderly s -> follows T C a b = true -> entails s a b.
Proof. intros [R F] [H|H]%orb_prop; eauto using implies_sound, walk_sound. Qed.

Lemma completion_shift c n d r : shift T r (completion T c n d) = completion T c (n + r * size T c) d.
Proof. unfold completion; rewrite op_of_shift; now destruct does. Qed.

Lemma completion_landed s c n d : reachable T s -> holds s (completion T c n d) -> all_landed T s c n d = true.
Proof.
  intros R; pose proof (landed_sent T s c n d R) as Hbounds; pose proof (sent_injects T s c n R) as Hlocal.
  unfold holds, all_landed, completion, progress; revert Hbounds Hlocal; unfold landed, is_post, injects.
  destruct does eqn:E; cbn; unfold landed, is_post; rewrite ?E; lia.
Qed.

(** Some of the write or store whose completion is [w] has landed. *)
Definition under_way (s : state) (w : event) : Prop :=
  if is_done w then instance w < pc s (who w) else 0 < landed T s (who w) (instance w) (dest w).

Lemma under_way_landed s c n d : under_way s (completion T c n d) <-> some_landed T s c n d = true.
Proof. unfold under_way, some_landed, completion, injects; destruct does; cbn; lia. Qed.

(** For a write or a store that is sure to happen, being complete is being under way. *)
Lemma lands_after_entails s w e : orderly s ->
  is_done w || (2 <=? height (stage_of w)) && (0 <? packets_of (op_of T (who w) (instance w))) = true ->
  lands_after T C w e = true -> entails s w e.
Proof.
  intros O; unfold lands_after; destruct (is_done w); [intros _; now apply follows_sound|].
  intros [Hstage%Z.leb_le Hpackets%Z.ltb_lt]%andb_prop [[H|H]%orb_prop|H]%orb_prop.
  - apply behind_entails; auto; apply O.
  - unfold posted_after_polls, is_post, packets_of in *; split_ands; now destruct does.
  - intros r [Hdone _]; apply (follows_sound s _ _ O H), holds_begun_in, Z.lt_le_incl, Hdone.
Qed.

End Events.

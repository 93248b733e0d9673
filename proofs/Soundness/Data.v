(** No premature read, overwrite or stale write: accesses that overlap visit a common cell, and
    stand in its layers in the order of their times. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Buffers.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Layers.

(** * Cells *)

Fixpoint cell_of (byte : Z) (t : cuts) : Z :=
  match t with
  | Cell number => number
  | Cut pivot lower upper => if byte <? pivot then cell_of byte lower else cell_of byte upper
  end.

Definition touches (part : option (Z * Z)) (byte : Z) : Prop :=
  match part with Some (first, stop) => byte = first \/ first < byte < stop | None => True end.

Lemma overlap_touches x y : overlap x y = true ->
  buffer x = buffer y /\ exists byte, touches (bytes x) byte /\ touches (bytes y) byte.
Proof.
  intros [?%Z.eqb_eq H]%andb_prop; split; [assumption|].
  destruct (bytes x) as [[a ?]|], (bytes y) as [[b ?]|];
    [exists (Z.max a b) | exists a | exists b | exists 0]; cbn; lia.
Qed.

Lemma each_cell_keeps {A} (f : Z -> A) part t v : forall l, In v l -> In v (each_cell f part t l).
Proof.
  induction t; intros l H; cbn [each_cell]; [now right|].
  destruct (match part with Some _ => _ | None => _ end) as [[] []]; auto.
Qed.

Lemma each_cell_adds {A} (f : Z -> A) part byte t : touches part byte ->
  forall l, In (f (cell_of byte t)) (each_cell f part t l).
Proof.
  intros H; induction t as [|pivot]; intros l; cbn [each_cell cell_of]; [now left|].
  destruct (match part with Some _ => _ | None => _ end) as [down up] eqn:E.
  assert (Hside : (if byte <? pivot then down else up) = true).
  { destruct part as [[first stop]|]; injection E as <- <-; cbn in H; destruct (Z.ltb_spec byte pivot); lia. }
  destruct (byte <? pivot); subst; [|destruct down]; auto using each_cell_keeps.
Qed.

Lemma fold_keeps {A B} (add : list A -> B -> list A) v : (forall l x, In v l -> In v (add l x)) ->
  forall xs l, In v l \/ (exists x, In x xs /\ forall l, In v (add l x)) -> In v (fold_left add xs l).
Proof.
  intros Hkeeps; induction xs as [|y xs IH]; intros l [H|(x & Hx & H)]; cbn; try easy; apply IH; [auto|].
  destruct Hx as [->|]; eauto.
Qed.

Section Data.
Context {T : table} {C : certificate} (A : accepted T C).

(** * Visits *)

(** An access of any round has its place in a cell. *)
Definition placed (number : Z) (t : Z * Z) (u : usage) (e : event) : Prop :=
  let layers := item (cells C) number in
  0 <= number < items (cells C) /\ 0 < items layers /\ exists x m,
    use (layer_at layers x) = u /\ member_of layers x m /\
    covers m (shift T (0 - x / items layers) e) = true /\
    (t = opening_time T layers x \/ conflict u u = false /\
     older (opening_time T layers x) t = true /\ older t (opening_time T layers (x + 1)) = true).

Lemma visit_placed c i r v : active T c = true -> 0 <= i < size T c -> In v (visits T (cuts_of C) c i) ->
  placed (cell v) (later_by T r (time v)) (purpose v) (shift T r (ending v)).
Proof.
  intros Hc Hi [number H]%(all_numbered_spec _ _ _ _ (accesses_checked _ _ A c i Hc Hi)).
  destruct (visit_slot C c i number) as [x j]; unfold placed.
  apply andb_prop in H as [Hcell%below_spec [Hitems%Z.ltb_lt H]%andb_prop]; set (layers := item _ (cell v)) in *.
  apply andb_prop in H as [[[Huse Htime]%andb_prop Hj%below_spec]%andb_prop Hcovers].
  do 2 (split; [assumption|]); exists (x + r * items layers), (item (members (layer_at layers x)) j).
  unfold member_of; rewrite Z.add_shuffle0, !opening_shift, layer_shift, shift_shift, Z.div_add by lia.
  assert (E : use (layer_at layers x) = purpose v) by now destruct (use _), (purpose v).
  split; [assumption|]; split; [eauto|]; split; [rewrite <- Hcovers; do 2 f_equal; ring|].
  apply orb_prop in Htime as [->%same_eq|Htime]; [now left | right]; rewrite E in Htime.
  clear - Htime; unfold older, later_by in *; cbn [fst snd]; lia.
Qed.

Lemma covers_ends s m e q : covers m (shift T (0 - q) e) = true ->
  (holds T s (shift T q (final m)) -> holds T s e) /\
  forall u, started T s u e -> started T s u (shift T q (opening m)).
Proof.
  clear A; unfold covers; change (is_done (shift T (0 - q) e)) with (is_done e); destruct (is_done e) eqn:Hdone.
  - intros [[[Hfinal Hwho%Z.eqb_eq]%andb_prop ?%Z.leb_le]%andb_prop ?%Z.leb_le]%andb_prop; split.
    + rewrite !holds_done by assumption; cbn in *; rewrite Hwho; lia.
    + intros u; unfold started, under_way; change (is_done (shift T q (opening m))) with (is_done (final m)).
      rewrite Hdone, Hfinal; cbn in *; rewrite Hwho; destruct is_reading; lia.
  - intros [E%same_event_eq Hearliest%Z.eqb_eq]%andb_prop.
    replace (opening m) with (final m) by (unfold opening; rewrite Hearliest, E; reflexivity).
    now rewrite E, shift_shift, Z.sub_add, shift_zero.
Qed.

Lemma keeps_order s number t u e t' u' e' : faithful T C s -> placed number t u e -> placed number t' u' e' ->
  older t t' = true -> conflict u' u = true -> started T s u' e' -> holds T s e.
Proof.
  intros F (Hcell & Hitems & x & m & <- & Hm & Hcovers & Ht) (_ & _ & x' & m' & <- & Hm' & Hcovers' & Ht').
  destruct (cell_checked _ _ A number Hcell) as [Hreal Hnone]; set (layers := item _ number) in *.
  intros Holder Hconflict Hstarted; apply (covers_ends s m e _ Hcovers).
  apply (layers_in_order A layers Hitems Hreal s F x' x m' m); trivial; [|now apply (covers_ends s m' e')].
  destruct (Z.lt_trichotomy x x') as [|[<-|Hlater]]; [assumption | exfalso ..].
  - destruct Ht as [->|[? _]], Ht' as [->|[? _]]; try congruence; unfold older in Holder; lia.
  - pose proof (openings_rise layers Hitems Hreal (x' + 1) x ltac:(lia)) as Hrise.
    destruct (layer_facts layers Hitems Hreal x') as [Hnext _]; clear - Ht Ht' Hrise Hnext Holder.
    destruct Ht as [->|[_ [Ht _]]], Ht' as [->|[_ [_ Ht']]]; unfold older in *; lia.
Qed.

Lemma read_visits_kept c i v : In v (read_visits T (cuts_of C) c i) -> In v (visits T (cuts_of C) c i).
Proof.
  intros H; unfold visits; destruct writes; [|assumption].
  apply fold_keeps; [intros; now apply each_cell_keeps | now left].
Qed.

Lemma write_placed c n w d byte : active T c = true -> writes (op_of T c n) = Some w ->
  In d (receivers (op_of T c n)) -> touches (bytes (fst w)) byte ->
  placed (cell_of byte (cuts_of C (d, buffer (fst w)))) (write_time (label T c n w))
         (if is_plain w then Replacing else Adding) (completion T c n d).
Proof.
  intros Hc; destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _); rewrite op_of_shift; intros Hw Hd Hbyte.
  rewrite label_shift, <- completion_shift by now apply active_size.
  refine (visit_placed c i r {| time := write_time _ |} Hc Hi _); unfold visits; rewrite Hw.
  apply fold_keeps; [intros; now apply each_cell_keeps | right]; exists d; split; [assumption|].
  exact (each_cell_adds _ _ byte _ Hbyte).
Qed.

(** The read that an action does has started, and has not ended. *)
Lemma read_placed s a c n x byte : reachable T s -> enabled T s a -> reading s a = Some (c, n) ->
  reads (op_of T c n) = Some x -> touches (bytes (fst x)) byte -> exists e,
  placed (cell_of byte (cuts_of C (holder (op_of T c n), buffer (fst x)))) (read_time (expected T c n x)) Reading e /\
  started T s Reading e /\ ~ holds T s e.
Proof.
  intros R Ha (Hc & [_ Hbegun] & Hleft)%(reading_begun T s a c n R Ha) Hx Hbyte.
  destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _); rewrite op_of_shift in *.
  rewrite expected_shift by now apply active_size. destruct injects eqn:Hinjects.
  - destruct Hleft as (d & Hd%goes_to_in & Hleft); exists (shift T r (Event Fetched c i d)); split.
    + refine (visit_placed c i r {| time := read_time (expected T c i x) |} Hc Hi _); apply read_visits_kept.
      unfold read_visits; rewrite Hx, Hinjects; apply fold_keeps; [intros; now apply each_cell_keeps | right].
      exists d; split; [assumption | exact (each_cell_adds _ _ byte _ Hbyte)].
    + split; [exact Hbegun|]; intros [_ Hall]; cbn in Hall; lia.
  - exists (shift T r (passed c i)); split.
    + refine (visit_placed c i r {| time := read_time (expected T c i x) |} Hc Hi _); apply read_visits_kept.
      unfold read_visits; rewrite Hx, Hinjects; exact (each_cell_adds _ _ byte _ Hbyte _).
    + split; [exact Hbegun | rewrite holds_passed_in; lia].
Qed.

Lemma write_started s c n d w : some_landed T s c n d = true ->
  started T s (if is_plain w then Replacing else Adding) (completion T c n d).
Proof. intros H%under_way_landed; now destruct is_plain. Qed.

(** * The three violations *)

Theorem no_premature_read s : faithful T C s -> ~ violation T s PrematureRead.
Proof.
  intros F (a & c & n & x & c' & n' & w & Ha & Hreading & Hx & W & _ & Hlabel & Hpending).
  pose proof (faithful_reachable T C s F) as R.
  destruct W as (Hc & _ & Hw & Hd & (Hbuffer & byte & Hread & Hwritten)%overlap_touches).
  destruct (read_placed s a c n x byte) as (e & Hplaced & Hstarted & _); trivial; rewrite Hbuffer in Hplaced.
  rewrite completion_landed in Hpending; [discriminate | assumption|].
  apply (keeps_order s _ _ _ _ _ _ _ F (write_placed c' n' w _ byte Hc Hw Hd Hwritten) Hplaced);
    [clear - Hlabel; unfold older, read_time, write_time in *; cbn [fst snd]; lia | now destruct is_plain | assumption].
Qed.

Theorem no_overwrite s : faithful T C s -> ~ violation T s Overwrite.
Proof.
  intros F (a & c & n & x & c' & n' & w & Ha & Hreading & Hx & W & Hlabel & Hsome).
  pose proof (faithful_reachable T C s F) as R.
  destruct W as (Hc & _ & Hw & Hd & (Hbuffer & byte & Hread & Hwritten)%overlap_touches).
  destruct (read_placed s a c n x byte) as (e & Hplaced & _ & []); trivial; rewrite Hbuffer in Hplaced.
  apply (keeps_order s _ _ _ _ _ _ _ F Hplaced (write_placed c' n' w _ byte Hc Hw Hd Hwritten));
    [clear - Hlabel; unfold older, read_time, write_time in *; cbn [fst snd]; lia
    | now destruct is_plain | now apply write_started].
Qed.

Theorem no_stale_write s : faithful T C s -> ~ violation T s StaleWrite.
Proof.
  intros F (a & c & n & d & w & c' & n' & w' & Ha & Hlanding & Hw & W & Hplain & Hlabel & Hsome).
  pose proof (faithful_reachable T C s F) as R.
  destruct W as (Hc' & _ & Hw' & Hd' & (Hbuffer & byte & Hwritten & Hwritten')%overlap_touches).
  unfold enabled in Ha; destruct (step T s a) as [s'|] eqn:H; [|easy].
  destruct (landing_lands T s a s' c n d R H Hlanding) as (Hc & _ & Hd & Hpending & _).
  pose proof (write_placed c n w d byte Hc Hw Hd Hwritten) as Hplaced; rewrite Hbuffer in Hplaced.
  rewrite completion_landed in Hpending; [discriminate | assumption|].
  apply (keeps_order s _ _ _ _ _ _ _ F Hplaced (write_placed c' n' w' d byte Hc' Hw' Hd' Hwritten'));
    [clear - Hlabel; unfold older, write_time in *; cbn [fst snd]; lia
    | now destruct (is_plain w), (is_plain w') | now apply write_started].
Qed.

End Data.

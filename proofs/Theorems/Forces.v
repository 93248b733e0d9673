(** Returned forces free the position buffer, on any import graph. *)

From Coq Require Import FinFun.
From Tallyproof.Theorems Require Import Tactics.

Section Forces.
Variables (nodes : Z) (imports : Z -> Z -> bool) (packets : client -> Z) (limit : Z).
Hypothesis Hpackets : forall x, 1 <= packets x.
Hypothesis Hlimit : forall x, packets x * nodes <= limit.
Let T := forces nodes imports packets true limit.
Notation importers := (importers nodes imports).

(** Force unit [c] imports from home [x]. *)
Definition edge (c x : client) : Prop :=
  nodes <= c < 2 * nodes /\ 0 <= x < nodes /\ imports (c - nodes) x = true.

Lemma in_importers c x : 0 <= x < nodes -> In c (importers x) <-> edge c x.
Proof.
  intros Hx. unfold Protocols.importers, edge. rewrite in_map_iff.
  setoid_rewrite filter_In. setoid_rewrite in_range. split.
  - intros (y & <- & Hy & Himports). rewrite Z.add_simpl_l. lia.
  - intros Hedge. exists (c - nodes). lia.
Qed.

Inductive role : client -> Z -> op -> Prop :=
| put x : 0 <= x < nodes -> role x 0 (Put (importers x) x (packets x))
| wait_forces x :
  0 <= x < nodes -> role x 1 (Wait (x, data) (packets x * how_many (importers x)) false)
| read_forces x : 0 <= x < nodes -> role x 2 (Read x (whole data) 0)
| clear_forces x : 0 <= x < nodes -> role x 3 (Clear x (whole data) 0)
| wait_positions c x : edge c x -> role c x (Wait (c, x) (packets x) false)
| read_positions c x : edge c x -> role c (nodes + x) (Read c (whole x) 0)
| reply c x : edge c x -> role c (2 * nodes + x) (Accumulate [x] data (packets x))
| idle c i : role c i Compute.

Lemma has_role c i o : has T c i o -> role c i o.
Proof.
  intros ([Hc _]%active_spec & Hi & <-). revert Hc Hi. cbn [T forces clients size program].
  unfold home, force_unit. split_ifs; intros Hc Hi; try apply idle.
  1-4: (replace i with 0 by lia) || (replace i with 1 by lia) || (replace i with 2 by lia) ||
       (replace i with 3 by lia); constructor; lia.
  - constructor. unfold edge. lia.
  - rewrite <- (Zplus_minus nodes i) at 1. constructor. unfold edge. lia.
  - rewrite <- (Zplus_minus (2 * nodes) i) at 1. constructor. unfold edge. lia.
Qed.

Lemma role_has c i o : role c i o -> o <> Compute -> has T c i o.
Proof.
  unfold has, active. cbn [T forces clients size program]. unfold home, force_unit.
  destruct 1; try easy; intros _; unfold edge in *; rewrite ?Z.add_simpl_l; split_ifs;
    repeat split; lia.
Qed.

Ltac plays role := apply role_has; [apply role; unfold edge in *; lia | discriminate].
Ltac cases := roles has_role; rewrite ?in_importers in * by lia; try (unfold edge in *; lia).

Lemma sends_positions c x : edge c x -> feeds (Put (importers x) x (packets x)) (c, x) (packets x).
Proof. intros Hedge. apply feeds_send. now rewrite in_importers by apply Hedge. Qed.

Lemma awaits_positions c x : edge c x -> awaits T c x x 0.
Proof.
  intros Hedge. econstructor; [plays wait_positions | plays put | now apply sends_positions].
Qed.

Lemma awaits_forces c x : edge c x -> awaits T x 1 c (2 * nodes + x).
Proof. intros Hedge. econstructor; [plays wait_forces | plays reply | apply feeds_send; cbn; auto]. Qed.

Lemma positions_fed c x : edge c x -> fed_by T (c, x) [x] 0 packets.
Proof.
  intros Hedge. split; [apply one_distinct | |].
  - intros a [<-|[]]. eexists. split; [plays put | now apply sends_positions].
  - intros. cases.
Qed.

Lemma forces_fed x :
  0 <= x < nodes -> fed_by T (x, data) (importers x) (2 * nodes + x) (fun _ => packets x).
Proof.
  intros Hx. split.
  - apply Injective_map_NoDup; [intros y z; lia | apply NoDup_filter, range_distinct].
  - intros a Ha%in_importers; [|easy]. eexists. split; [plays reply | apply feeds_send; cbn; auto].
  - intros. cases.
Qed.

Lemma forces_counted : counted T.
Proof.
  split; try easy.
  - apply well_formed_by; [easy|]. intros. cases; auto.
  - intros. cases; constructor.
  - intros c w k count drain Hwait. cbn [T forces capacity]. cases.
    + split; [|do 3 eexists; split;
        [now apply forces_fed | now rewrite (sum_const (fun _ => _) _ (packets c))]].
      assert (how_many (importers c) <= nodes).
      { unfold Protocols.importers, how_many. rewrite map_length. apply few_in_range. lia. }
      specialize (Hlimit c). specialize (Hpackets c). nia.
    + split; [|do 3 eexists; split; [now apply positions_fed | cbn; lia]].
      specialize (Hlimit w). specialize (Hpackets w). unfold edge in *. nia.
  - intros. cases.
  - intros. cases; do 2 eexists.
    + split; [apply awaits_forces; eassumption | unfold edge in *; lia].
    + split; [apply awaits_positions; eassumption | unfold edge in *; lia].
Qed.

Lemma forces_buffered : buffered T.
Proof.
  split; [easy | |]; intros.
  - cases; do 3 eexists; (split; [|instantiate (1 := Read _ (whole _) 0); reflexivity]);
      [plays read_positions | plays read_forces ..].
  - split; [easy|]. unfold in_turn. cases; (split; [do 2 eexists | intros s Hs]).
    1, 3: split; [apply awaits_positions; eassumption | unfold edge in *; lia].
    1, 2: eapply (awaited_landed T forces_counted);
      [easy | plays wait_forces | plays reply | apply feeds_send; cbn; auto | lia].
    + split; [apply awaits_forces; eassumption | unfold edge in *; lia].
    + eapply (awaited_landed T forces_counted);
        [easy | plays wait_positions | plays put | now apply sends_positions
          | unfold edge in *; lia].
Qed.

Theorem forces_safe : safe T.
Proof.
  apply (counted_safe T forces_counted forces_buffered
           (fun c i => if c <? nodes then if i =? 0 then 0 else 3 * Z.abs nodes + i else i + 1)).
  - apply no_posts_polls. intros. now cases.
  - split; intros; cases; unfold edge in *; split_ifs.
Qed.

End Forces.

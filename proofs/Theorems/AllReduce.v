(** The dimension-ordered all-reduce is safe on any torus, given two banks or more. *)

From Tallyproof.Theorems Require Import Tactics Torus.

Section AllReduce.
Variables (shape : list Z) (banks limit : Z).
Hypothesis Hshape : Forall (fun n => 1 <= n <= limit) shape.
Hypothesis Hdimensions : shape <> [].
Hypothesis Hbanks : 2 <= banks.
Let T := all_reduce shape banks limit.
Notation D := (dimensions shape).

(** The ring of [c] in stage [q]. *)
Definition peers (q : Z) (c : client) : list client := ring shape (q mod D) c.

Definition staged (c : client) (q : Z) : Prop := 0 <= c < volume shape /\ 0 <= q < banks * D.

Lemma dimensions_positive : 0 < D.
Proof. clear - Hdimensions. unfold dimensions. destruct shape; [easy | cbn [length]; lia]. Qed.

Lemma shape_positive : Forall (Z.le 1) shape.
Proof. revert Hshape. apply Forall_impl. lia. Qed.

Lemma peer_staged q a c : staged c q -> In a (peers q c) -> staged a q /\ In c (peers q a).
Proof.
  intros [Hc Hq] Ha. pose proof shape_positive. split; [split; [|easy] | now apply ring_symmetric].
  apply ring_inside with (q mod D) c; try easy. apply Z.mod_pos_bound, dimensions_positive.
Qed.

Inductive role (c : client) : Z -> op -> Prop :=
| put q : staged c q -> role c (3 * q) (Put (peers q c) q 1)
| wait q : staged c q -> role c (3 * q + 1) (Wait (c, q) (extent shape (q mod D)) false)
| read q : staged c q -> role c (3 * q + 2) (Read c (whole q) 0).

Lemma has_role c i o : has T c i o -> role c i o.
Proof.
  intros ([Hc _]%active_spec & Hi & <-). cbn [T all_reduce clients size program] in *.
  pose proof (Z.div_mod i 3). pose proof (Z.mod_pos_bound i 3). unfold reduce. split_ifs.
  - replace i with (3 * (i / 3)) at 1 by lia. apply put. split; lia.
  - replace i with (3 * (i / 3) + 1) at 1 by lia. apply wait. split; lia.
  - replace i with (3 * (i / 3) + 2) at 1 by lia. apply read. split; lia.
Qed.

Lemma third q j : 0 <= j < 3 -> (3 * q + j) / 3 = q /\ (3 * q + j) mod 3 = j.
Proof.
  intros Hj. split; symmetry; [apply Z.div_unique with j | apply Z.mod_unique with q]; auto.
Qed.

Lemma role_has c i o : role c i o -> has T c i o.
Proof.
  unfold has, active. cbn [T all_reduce clients size program]. unfold reduce.
  destruct 1 as [q []|q []|q []]; (repeat split; [lia .. |]).
  - rewrite <- (Z.add_0_r (3 * q)). now destruct (third q 0) as [-> ->].
  - now destruct (third q 1) as [-> ->].
  - now destruct (third q 2) as [-> ->].
Qed.

Lemma awaits_peer q a c : staged c q -> In a (peers q c) -> awaits T c (3 * q + 1) a (3 * q).
Proof.
  intros Hc Ha. destruct (peer_staged q a c Hc Ha).
  econstructor; [now apply role_has, wait | now apply role_has, put | apply feeds_send; cbn; auto].
Qed.

(** Before a node writes to a peer's buffer again, it has heard from it in another bank. *)
Lemma peer_gated q a c i :
  staged a q -> In c (peers q a) -> i <= 3 * q + 2 -> gated T a (3 * q) c i.
Proof.
  intros [Ha Hq] Hc Hi. pose proof dimensions_positive.
  set (other := q + (if q <? D then 1 else -1) * D).
  exists (3 * other + 1), (3 * other). split; [apply awaits_peer|].
  - split; [easy|]. unfold other. split_ifs. nia.
  - unfold peers, other. now rewrite Z.mod_add by lia.
  - unfold other. split_ifs.
Qed.

Lemma stage_fed q c : staged c q -> fed_by T (c, q) (peers q c) (3 * q) (fun _ => 1).
Proof.
  intros Hc. split; [apply ring_distinct, shape_positive | |].
  - intros a [? ?]%(peer_staged q a c Hc). eexists. split; [now apply role_has, put | apply feeds_send; cbn; auto].
  - intros. roles has_role. split; [now apply peer_staged | easy].
Qed.

Lemma extent_fits q : extent shape (q mod D) <= limit.
Proof.
  pose proof (Z.mod_pos_bound q D dimensions_positive). rewrite Forall_forall in Hshape.
  apply Hshape, nth_In. unfold dimensions in *. lia.
Qed.

Lemma all_reduce_counted : counted T.
Proof.
  split; try easy.
  - apply well_formed_by; [easy|]. intros. now roles has_role.
  - intros. roles has_role; constructor.
  - intros. roles has_role. split; [apply extent_fits|]. do 3 eexists.
    split; [now apply stage_fed|].
    unfold peers. rewrite (sum_const _ _ 1), (ring_length _ shape_positive) by easy. lia.
  - intros. roles has_role.
  - intros. roles has_role. apply peer_gated; easy || lia.
Qed.

Lemma all_reduce_buffered : buffered T.
Proof.
  split; [cbn; lia | |]; intros.
  - roles has_role. do 3 eexists. split; [|instantiate (1 := Read _ (whole _) 0); reflexivity].
    apply role_has, read. eapply peer_staged; eassumption.
  - unfold in_turn. roles has_role. split; [|split].
    + cbn [T all_reduce step_at]. now rewrite (proj1 (third _ 2 ltac:(lia))), Z.mul_comm, Z.div_mul.
    + apply peer_gated; easy || lia.
    + intros s Hs. eapply (awaited_landed T all_reduce_counted);
        [easy | apply role_has, wait; eassumption | now apply role_has, put | apply feeds_send; cbn; auto | lia].
Qed.

Lemma all_reduce_polls : polls_everywhere T.
Proof. apply no_posts_polls. intros. now roles has_role. Qed.

Lemma all_reduce_ranked : ranked T (fun _ i => i).
Proof. split; intros; roles has_role. unfold staged in *. lia. Qed.

Theorem all_reduce_safe : safe T.
Proof.
  exact (counted_safe T all_reduce_counted all_reduce_buffered _ all_reduce_polls
    all_reduce_ranked).
Qed.

End AllReduce.

(** The in-order flag completes a migration, with any neighbours and FIFOs of any depth. *)

From Tallyproof.Theorems Require Import Tactics.

Section Migration.
Variables (nodes : Z) (neighbour : client -> client -> bool) (burst fifo_depth : Z).
Variables (kind : backpressure) (limit : Z).
Hypothesis Hburst : 0 <= burst.
Hypothesis Hdepth : 1 <= fifo_depth.
Hypothesis Hlimit : nodes <= limit.
Let T := migration nodes neighbour burst true true fifo_depth kind limit.
Notation outward := (outward nodes neighbour).
Notation inward := (inward nodes neighbour).

Lemma in_outward x y : In y (outward x) <-> 0 <= y < nodes /\ neighbour x y = true.
Proof. unfold Protocols.outward. now rewrite filter_In, in_range. Qed.

Lemma in_inward x y : In x (inward y) <-> 0 <= x < nodes /\ neighbour x y = true.
Proof. unfold Protocols.inward. now rewrite filter_In, in_range. Qed.

Inductive role (x : client) : Z -> op -> Prop :=
| post y : 0 <= x < nodes -> 0 <= y < nodes -> neighbour x y = true ->
  role x y (Post y burst true true (whole data))
| send_flag : 0 <= x < nodes -> role x nodes (Signal (outward x) flag true true)
| wait_flag : 0 <= x < nodes -> role x (nodes + 1) (Wait (x, flag) (how_many (inward x)) true)
| drain : 0 <= x < nodes -> role x (nodes + 2) Drain
| read : 0 <= x < nodes -> role x (nodes + 3) (Read x (whole data) 0)
| send_ack : 0 <= x < nodes -> role x (nodes + 4) (Signal (inward x) ack false true)
| wait_ack : 0 <= x < nodes -> role x (nodes + 5) (Wait (x, ack) (how_many (outward x)) true)
| idle i : role x i Compute.

Lemma has_role c i o : has T c i o -> role c i o.
Proof.
  intros ([Hc _]%active_spec & Hi & <-). cbn [T migration clients size program] in *.
  unfold migrate.
  split_ifs; try match goal with H : (i =? _) = true |- _ => apply Z.eqb_eq in H as -> end;
    try replace i with (nodes + 5) by lia; constructor; lia.
Qed.

Lemma role_has c i o : role c i o -> o <> Compute -> has T c i o.
Proof.
  unfold has, active. cbn [T migration clients size program]. unfold migrate.
  destruct 1; try easy; intros _; split_ifs; repeat split; lia.
Qed.

Ltac plays role := now apply role_has; [apply role|].
Ltac cases := roles has_role; rewrite ?in_outward, ?in_inward in *; try lia.
Ltac reaches := apply feeds_send; now rewrite ?in_outward, ?in_inward.

Lemma awaits_flag x y : 0 <= x < nodes -> 0 <= y < nodes -> neighbour x y = true ->
  awaits T y (nodes + 1) x nodes.
Proof.
  intros. eapply awaits_intro with (n := 1); [plays wait_flag | plays send_flag | reaches].
Qed.

Lemma awaits_ack x y : 0 <= x < nodes -> 0 <= y < nodes -> neighbour x y = true ->
  awaits T x (nodes + 5) y (nodes + 4).
Proof. intros. eapply awaits_intro with (n := 1); [plays wait_ack | plays send_ack | reaches]. Qed.

Lemma flag_fed y : 0 <= y < nodes -> fed_by T (y, flag) (inward y) nodes (fun _ => 1).
Proof.
  intros Hy. split; [apply NoDup_filter, range_distinct | | intros; cases].
  intros x [? ?]%in_inward. eexists. split; [plays send_flag | reaches].
Qed.

Lemma ack_fed x : 0 <= x < nodes -> fed_by T (x, ack) (outward x) (nodes + 4) (fun _ => 1).
Proof.
  intros Hx. split; [apply NoDup_filter, range_distinct | | intros; cases].
  intros y [? ?]%in_outward. eexists. split; [plays send_ack | reaches].
Qed.

Lemma migration_formed : well_formed T.
Proof. apply well_formed_by; [cbn; lia|]. intros. cases. unfold active. cbn. intuition lia. Qed.

Lemma migration_polls : polls_everywhere T.
Proof.
  intros d (c & n & Hactive & Hpost & Hto).
  assert (Hd : active T d = true).
  { pose proof (operands_valid T migration_formed c n Hactive) as Hvalid. apply goes_to_in in Hto.
    unfold is_post in Hpost. destruct does; try easy. now apply Hvalid. }
  split.
  - apply active_spec in Hd as [Hd _]. exists (instance T d 0 (nodes + 2)).
    now rewrite (instance_op T d 0 _ Drain) by plays drain.
  - intros m. now destruct (has_role _ _ _ (op_has T d m Hd)).
Qed.

Lemma migration_counted : counted T.
Proof.
  split; try easy.
  - exact migration_formed.
  - intros. cases; constructor.
  - intros. cases; (split; [apply Z.le_trans with nodes; [apply few_in_range; lia | easy]|]);
      do 3 eexists;
        (split; [eauto using flag_fed, ack_fed | rewrite (sum_const _ _ 1) by easy; lia]).
  - intros. cases.
  - intros. cases; do 2 eexists.
    + split; [now apply awaits_ack | lia].
    + split; [now apply awaits_flag | lia].
Qed.

Lemma migration_buffered : buffered T.
Proof.
  split; [easy | |]; intros.
  - cases. do 3 eexists. split; [|instantiate (1 := Read _ (whole _) 0); reflexivity]. plays read.
  - split; [easy|]. unfold in_turn. cases. split.
    + do 2 eexists. split; [now apply awaits_ack | lia].
    + intros s Hs. eapply (flagged_landed T migration_counted) with (k := flag) (packets := 1);
        [easy | plays post | plays send_flag | lia | easy | reaches | plays wait_flag | plays drain
          | lia].
Qed.

Theorem migration_safe : safe T.
Proof.
  apply (counted_safe T migration_counted migration_buffered (fun _ i => i) migration_polls).
  split; intros; cases.
Qed.

End Migration.

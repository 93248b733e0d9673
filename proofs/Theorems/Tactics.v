(** Case analysis on the operations of a protocol.

    Each protocol lists them in an inductive [role c i o], with lemmas that lead from [has] to
    [role] and back. *)

From Tallyproof.Theorems Require Export Protocols Sums Executions Rounds Counters Liveness Buffers.

Ltac split_ifs :=
  repeat match goal with
  | |- context [if ?test then _ else _] =>
      lazymatch test with context [if _ then _ else _] => fail | _ => destruct test eqn:?;
        try lia end
  end.

(** Works out what the hypotheses say of operations that are now known. *)
Ltac read_off :=
  unfold feeds, written, read_by, is_store in *;
  cbn [Send Post Wait Read Clear Drain Compute local receivers injects is_post blocks negb
       does polls holder targets reads writes counts buffer map In fst snd] in *;
  repeat match goal with
  | H : False |- _ => destruct H
  | H : _ /\ _ |- _ => destruct H
  | H : _ \/ False |- _ => destruct H as [H|[]]
  | H : In _ (map (fun d => (d, _)) _) |- _ => apply in_map_iff in H as (? & ? & ?)
  | H : @eq (option _) _ _ |- _ => discriminate H || (injection H; clear H; intros)
  | H : @eq course _ _ |- _ => discriminate H || (injection H; clear H; intros)
  | H : (_, _) = (_, _) |- _ => injection H; clear H; intros
  | H : @eq Z _ _ |- _ => progress subst
  | H : (_, _) = ?k |- _ => subst k
  end; cbn [fst snd] in *.

(** One goal for each possible role of each operation in the hypotheses. The copy of the lemma
    keeps [subst] away from the protocol's parameters. *)
Ltac roles has_role :=
  let Hrole := fresh in pose proof has_role as Hrole;
  repeat match goal with
  | H : awaits _ _ _ _ _ |- _ => destruct H
  | H : has _ _ _ _ |- _ => apply Hrole in H; inversion H; clear H; subst; read_off
  end; clear Hrole; try lia.

Lemma well_formed_by T : (forall d, 0 <= depth T d) ->
  (forall c i o, has T c i o ->
   match does o with
   | Packets packets => 1 <= packets
   | Messages max => 0 <= max /\ forall d, In d (targets o) -> active T d = true /\ 1 <= depth T d
   | Local _ => True
   end) -> well_formed T.
Proof.
  intros Hdepth Hvalid. split; [easy|]. intros c n Hactive.
  exact (Hvalid _ _ _ (op_has T c n Hactive)).
Qed.

(** A few more facts about the executions of any table. *)

From Tallyproof Require Export Machine Soundness.Steps.

(** Takes apart the guard of an action that has been taken. *)
Ltac split_guards :=
  repeat match goal with
  | H : when _ _ = Some _ |- _ => apply when_some in H as [? <-]
  | H : _ && _ = true |- _ => apply andb_prop in H as [? ?]
  end.

Section Executions.
Variable T : table.

Lemma active_spec c : active T c = true <-> 0 <= c < clients T /\ 0 < size T c.
Proof. unfold active. lia. Qed.

Lemma arrived_sent s c n d : reachable T s -> 0 <= arrived s c n d <= sent s c n.
Proof. intros (? & ? & _)%(reachable_stages T s c n d). lia. Qed.

Lemma chosen_stays s s' c n : leads_to T s s' -> 0 < chosen s c n -> chosen s' c n = chosen s c n.
Proof.
  intros Hleads Hchosen. induction Hleads as [|s1 a s2 _ IH Hstep]; [easy|].
  step_cases Hstep; try easy. updates. lia.
Qed.

Lemma was_at s c n : reachable T s -> 0 <= n <= pc s c -> exists s0, reachable T s0 /\ pc s0 c = n.
Proof.
  induction 1 as [|s a s' Hs IH Hstep]; intros Hn;
    [exists (initial T); cbn in *; split; [constructor | lia]|].
  destruct (Z_le_gt_dec n (pc s c)); [apply IH; lia|]. exists s'.
  split; [now apply leads_on with s a|].
  revert Hn. step_cases Hstep; updates; lia.
Qed.

(** A client that is past a drain was at it with an empty FIFO. *)
Lemma was_drained s c n : reachable T s -> 0 <= n < pc s c -> op_of T c n = Drain ->
  exists s0, reachable T s0 /\ leads_to T s0 s /\ pc s0 c = n /\ fifo s0 c = [].
Proof.
  intros Hs Hn Hdrain. induction Hs as [|s a s' Hs IH Hstep]; [cbn in Hn; lia|].
  destruct (Z_lt_le_dec n (pc s c)) as [Hpast|Hnow].
  { destruct IH as (s0 & ? & ? & ?); [lia|]. exists s0. eauto using leads_on. }
  exists s. split; [exact Hs|]. split; [now apply leads_step with a|].
  destruct (completes T s a s' c Hs Hstep) as [Hnext Hready]; [lia|].
  replace n with (pc s c) in * by lia. destruct (Hready Drains) as [_ Hempty]; [now rewrite Hdrain|].
  cbn in Hempty. unfold queued in Hempty. now destruct (fifo s c).
Qed.

End Executions.

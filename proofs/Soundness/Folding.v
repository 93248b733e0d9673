(** A table is safe if both its strands are, and it can run. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Check Strands.
From Tallyproof.Soundness Require Import Steps Arithmetic Events Accepted Invariant Sound Running Projection.

Section Folding.
Variables (T : table) (F : folding) (of_core of_rest : certificate).
Notation K := (table_of T (core F)).
Notation U := (table_of T (rest F)).
Notation in_rest := (fun x => negb (in_core F x)).
Hypotheses (core_checked : check_strand T (core F) (in_core F) = None) (rest_checked : check_strand T (rest F) in_rest = None).
Hypotheses (core_accepted : accepted K of_core) (rest_accepted : accepted U of_rest).
Hypotheses (core_unaided : given of_core = 0) (one_lap : laps (rest F) = 1).
Hypothesis givens_checked : forall index, 0 <= index < given of_rest ->
  given_by_core T F of_core (item (facts of_rest) index) = true.

Lemma core_follows s : reachable T s -> exists u, faithful K of_core u /\ @mirrors T (core F) (in_core F) s u.
Proof. apply (strand_follows core_checked); intros _ u _ _ _ index; rewrite core_unaided; lia. Qed.

Lemma rest_follows s : reachable T s -> exists u, faithful U of_rest u /\ @mirrors T (rest F) in_rest s u.
Proof.
  apply (strand_follows rest_checked); clear s; intros s u R M _ index H%givens_checked r.
  destruct (core_follows s R) as (v & Hv & Mv); unfold given_by_core, premise in *.
  destruct (item _ index) as [c n e]; cbn [premise_client premise_instance conclusion] in *.
  set (a := origin F c n) in *; set (b := origin F (who e) (instance e)) in *.
  apply andb_prop in H as [[[[[Hc Hd]%andb_prop Hdone]%andb_prop Ha%Z.leb_le]%andb_prop Hb%Z.ltb_lt]%andb_prop H].
  pose proof (faithful_follows core_accepted v _ _ (r * laps (core F)) Hv H) as Hcore; clear H.
  rewrite holds_begun_in, holds_passed_in, !(same_pc s v Mv), <- !(pos_shift core_checked) in Hcore by assumption.
  rewrite holds_passed_in, holds_done, !(same_pc s u M) by assumption; cbn [shift who instance]; intros Hpremise.
  assert (Hpast : a + 1 + r * size T c <= pc s c).
  { pose proof (pos_rises rest_checked c (pc s c) (a + r * size T c)) as H.
    rewrite (pos_shift rest_checked), one_lap in H by assumption; clear - H Ha Hpremise; lia. }
  specialize (Hcore (pos_rises core_checked c _ _ Hpast)).
  pose proof (pos_rises core_checked (who e) (pc s (who e)) (b + r * size T (who e))) as Hbefore.
  pose proof (pos_rises rest_checked (who e) (b + 1 + r * size T (who e)) (pc s (who e))) as H.
  rewrite (pos_shift rest_checked), one_lap in H by assumption; clear - H Hbefore Hcore Hb; lia.
Qed.

Lemma strands_safe s v : reachable T s -> v <> Deadlock -> ~ violation T s v.
Proof.
  intros R Hv [x H]%(violation_mirrored T s v R Hv); destruct (in_core F x) eqn:E.
  - destruct (core_follows s R) as (u & Hu & M); apply (accepted_sound K of_core u v); eauto.
  - destruct (rest_follows s R) as (u & Hu & M); apply (accepted_sound U of_rest u v); trivial.
    apply (H _ in_rest); trivial; now rewrite E.
Qed.

End Folding.

Theorem check_folded_sound T F of_core of_rest : (forall h, check_folded T F of_core of_rest h = None) -> safe T.
Proof.
  intros H; destruct (then_none _ _ (H First))
    as [[?%Z.eqb_eq ?%Z.eqb_eq]%unless_none%andb_prop [? [? ?]%then_none]%then_none].
  destruct (then_none _ _ (H Second)) as [Hrun [? [Hgiven [? ?]%then_none]%then_none]%then_none].
  assert (Hsafe : forall s v, reachable T s -> v <> Deadlock -> ~ violation T s v).
  { apply (strands_safe T F of_core of_rest); auto using safety_accepted.
    intros index Hindex; exact (unless_none _ _ (first_below_none _ _ Hgiven _ Hindex)). }
  intros s v R; destruct v; try now apply Hsafe.
  apply (check_run_sound T _ s Hrun); [intros; now apply Hsafe | assumption].
Qed.

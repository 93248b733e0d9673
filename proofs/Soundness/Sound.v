(** The checker is sound. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Certificate Check.
From Tallyproof.Soundness Require Import Events Accepted Invariant Data Liveness.

Theorem accepted_sound T C s v : accepted T C -> faithful T C s -> v <> Deadlock -> ~ violation T s v.
Proof.
  intros A F; destruct v; intros Hv.
  - exact (no_premature_read A s F).
  - exact (no_overwrite A s F).
  - exact (no_stale_write A s F).
  - exact (no_lost_count A s F).
  - exact (no_overflow A s F).
  - easy.
Qed.

Theorem check_sound T C : (forall h, check T C h = None) -> safe T.
Proof.
  intros [A live]%check_accepted s v R; pose proof (reachable_faithful T C s none_given R) as F.
  destruct v; try (now apply (accepted_sound T C)); exact (no_deadlock A s R).
Qed.

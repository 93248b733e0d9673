(** The headline statements. docs/proofs.md says in plain words what they mean and what is trusted.

    [table] and [safe] are defined in Machine.v, and [check] in Checker/Check.v; [follows] and
    [commits] in Traces.v, and [validate] in Validator/Validate.v. *)

From Tallyproof Require Export Machine Traces.
From Tallyproof.Checker Require Import Certificate Check Paces Strands.
From Tallyproof.Validator Require Import Outcome Validate.
From Tallyproof Require Examples Explore Validation.Valid.
From Tallyproof.Soundness Require Sound Unrolling Folding Shows.

(** * If the checker accepts, no execution of any length has any of the six violations

    There is no hypothesis about the table, and none about the certificate. *)

Theorem accepted_tables_are_safe : forall (T : table) (C : certificate),
  (forall half, check T C half = None) -> forall s v, reachable T s -> ~ violation T s v.
Proof. exact Sound.check_sound. Qed.

(** The same for a round that is checked as two strands and a run, with [check_folded] of Checker/Strands.v. *)
Theorem folded_tables_are_safe : forall (T : table) (F : folding) (of_core of_rest : certificate),
  (forall half, check_folded T F of_core of_rest half = None) -> forall s v, reachable T s -> ~ violation T s v.
Proof. exact Folding.check_folded_sound. Qed.

(** Where clients keep different paces, either check is of the unrolled table: see Checker/Paces.v. *)
Theorem unrolled_tables_are_safe : forall (T : table) (P : paces),
  check_paces T P = None -> safe (unrolled T P) -> forall s v, reachable T s -> ~ violation T s v.
Proof. exact Unrolling.check_paces_sound. Qed.

(** * The checker does accept *)

Theorem reuse_is_safe : safe Examples.reuse.
Proof. exact (Sound.check_sound _ _ Examples.reuse_accepted). Qed.

(** * If the validator accepts a trace, it is an execution with no violation

    There is no hypothesis about the table, and none about the events. *)

Theorem accepted_traces_are_executions : forall (T : table) (events : list Traces.event) (v : tracker),
  validate T events = Fine v ->
  exists s, follows T events (initial T) s /\ forall c, position v c = pc s c.
Proof. exact Valid.validate_sound. Qed.

(** What [follows] forbids of each action is what the checker's theorem excludes of each state. *)
Theorem commits_are_the_violations : forall T s v, v <> Deadlock ->
  violation T s v <-> exists a, commits T s a v.
Proof. exact Valid.commits_violation. Qed.

(** * The tests run what the theorems speak of

    They compare [step] and [shows] with the TLA+ and the Python interpreter. *)

Theorem shows_decides_violations : forall T s v, 0 <= period T -> reachable T s -> v <> Deadlock ->
  violation T s v <-> exists a, (enabled T s a \/ Shows.of_state v) /\ Explore.shows T s a v = true.
Proof. exact Shows.shows_decides. Qed.

(** * Five protocols are safe at every size

    Counted completion, the in-order flag, returned forces, polling, and the all-reduce. Each is
    stated there beside a counterexample without its key hypothesis. *)

From Tallyproof.Theorems Require Export Statements.

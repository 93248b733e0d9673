(** Theorems for every size, each beside a counterexample without its key hypothesis.

    The tables are in Protocols.v, the sums in Values.v, and [safe] in Machine.v: no execution of
    any length has any of the six violations. [limit] is the most that a counter can hold.
    docs/proofs.md says the same in plain words. *)

From Tallyproof Require Export Machine.
From Tallyproof.Theorems Require Export Protocols Values.
From Tallyproof.Theorems Require Gather Migration Forces Polling AllReduce Total Counterexamples.

(** * Counted completion, for any number of senders *)

Theorem counted_completion : forall senders packets limit,
  1 <= senders -> (forall c, 1 <= packets c) -> sum packets (range senders) <= limit ->
  safe (gather senders packets (sum packets (range senders)) limit).
Proof. exact Gather.gather_safe. Qed.

Theorem counted_completion_needs_the_full_count :
  can_commit (gather 2 (fun _ => 2) 3 255) PrematureRead.
Proof. exact Counterexamples.count_too_low. Qed.

(** * The in-order flag completes a migration, with any neighbours *)

Theorem flag_completes_migration : forall nodes neighbour burst fifo_depth kind limit,
  0 <= burst -> 1 <= fifo_depth -> nodes <= limit ->
  safe (migration nodes neighbour burst true true fifo_depth kind limit).
Proof. exact Migration.migration_safe. Qed.

Theorem migration_needs_the_flag_in_order : forall kind,
  can_commit (migration 2 others 2 false true 1 kind 255) PrematureRead.
Proof. exact Counterexamples.flag_overtakes. Qed.

(** * Returned forces free the position buffer, on any import graph *)

Theorem forces_free_positions : forall nodes imports packets limit,
  (forall x, 1 <= packets x) -> (forall x, packets x * nodes <= limit) ->
  safe (forces nodes imports packets true limit).
Proof. exact Forces.forces_safe. Qed.

Theorem forces_must_follow_the_last_read :
  can_commit (forces 2 others (fun _ => 1) false 255) Overwrite.
Proof. exact Counterexamples.forces_before_reading. Qed.

(** * Polling at every blocking operation excludes FIFO deadlock, in any table

    From any state a client can complete its operation, unless that is a wait or an await which
    is still not satisfied once the network and all FIFOs have been emptied. *)

Theorem polling_excludes_fifo_deadlock : forall T, well_formed T -> polls_everywhere T ->
  forall s c, reachable T s -> active T c = true ->
  exists s', leads_to T s s' /\ (pc s c < pc s' c \/ pc s' c = pc s c /\ starved T s' c).
Proof. exact Polling.progress_or_starved. Qed.

Theorem one_send_that_does_not_poll_can_jam :
  let T := migration 2 others 2 true false 1 Network 255 in
  well_formed T /\ can_commit T Deadlock /\
  exists s, reachable T s /\ jammed T s = true /\ forall a, step T s a = None.
Proof. exact Counterexamples.flag_does_not_poll. Qed.

(** * The dimension-ordered all-reduce, on any torus

    A step is three operations for each dimension. *)

Theorem all_reduce_is_safe : forall shape banks limit,
  Forall (fun n => 1 <= n <= limit) shape -> shape <> [] -> 2 <= banks ->
  safe (all_reduce shape banks limit).
Proof. exact AllReduce.all_reduce_safe. Qed.

Theorem all_reduce_gives_the_total : forall shape banks limit input,
  Forall (fun n => 1 <= n <= limit) shape -> shape <> [] -> 2 <= banks ->
  forall c t, 0 <= c < volume shape -> 0 <= t ->
  let ends_step s v :=
    computes (all_reduce shape banks limit) input s v /\ pc s c = 3 * dimensions shape * (t + 1) in
  (exists s v, ends_step s v) /\
  (forall s v, ends_step s v -> result v c = sum (input t) (range (volume shape))).
Proof.
  intros. split; [now apply Total.all_reduce_finishes|].
  intros s v []. now apply (Total.all_reduce_total shape banks limit input) with s.
Qed.

Theorem all_reduce_needs_two_banks : can_commit (all_reduce [2; 2] 1 255) Overwrite.
Proof. exact Counterexamples.one_bank_overwrites. Qed.

(** Every input of step 0 is 0, and node 1 ends that step with 1. *)
Theorem one_bank_gives_a_wrong_total :
  exists s v, computes (all_reduce [2; 2] 1 255) (fun t _ => t) s v /\ pc s 1 = 6 /\ result v 1 = 1.
Proof. exact Counterexamples.one_bank_miscounts. Qed.

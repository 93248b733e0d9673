(** What goes wrong without each theorem's key hypothesis: executions, run through [step]. *)

From Tallyproof.Theorems Require Import Tactics Values.

Section Runs.
Variables (T : table) (input : Z -> client -> Z).

(** An action that is not enabled spoils the run, which then shows only the initial state. *)
Fixpoint run (s : state) (v : values) (trace : list action) : state * values :=
  match trace with
  | [] => (s, v)
  | a :: rest =>
      match step T s a with
      | Some s' => run s' (carry T input s a v) rest
      | None => (initial T, blank)
      end
  end.

Lemma run_computes trace : forall s v, computes T input s v ->
  computes T input (fst (run s v trace)) (snd (run s v trace)).
Proof.
  induction trace as [|a rest IH]; intros s v Hs; [easy|]. cbn [run].
  destruct (step T s a) eqn:Hstep; [eauto using computes_step | constructor].
Qed.
End Runs.

Definition after (T : table) (trace : list action) : state :=
  fst (run T (fun _ _ => 0) (initial T) blank trace).

Lemma after_reachable T trace : reachable T (after T trace).
Proof. eapply computes_reachable, run_computes, computes_start. Qed.

(** Runs the trace; then [reader] would read, and instance [c n] is to blame. *)
Ltac bad_read trace reader c n :=
  lazymatch goal with |- can_commit ?T _ =>
    exists (after T trace); split; [apply after_reachable|];
    eexists (Execute reader), reader, (pc (after T trace) reader), _, c, n, _
  end;
  unfold writes_over; repeat split; vm_compute; auto; discriminate.

(** Two senders send two packets each, and the receiver waits for three. *)
Lemma count_too_low : can_commit (gather 2 (fun _ => 2) 3 255) PrematureRead.
Proof.
  bad_read [Inject 0; Inject 0; Inject 1; Inject 1;
            Arrive 0 0 2; Arrive 0 0 2; Arrive 1 0 2; Execute 2]
    2 1 0.
Qed.

(** Force unit 3 returns forces to home 0, whose next positions land before it reads the last. *)
Lemma forces_before_reading : can_commit (forces 2 others (fun _ => 1) false 255) Overwrite.
Proof.
  bad_read [Inject 0; Arrive 0 0 3; Execute 3; Execute 3; Inject 3; Execute 3; Arrive 3 2 0;
            Execute 0; Execute 0; Execute 0; Inject 0; Arrive 0 4 3]
    3 0 4.
Qed.

(** Node 0's flag overtakes its message, so node 1 drains an empty FIFO and reads. *)
Lemma flag_overtakes kind : can_commit (migration 2 others 2 false true 1 kind 255) PrematureRead.
Proof.
  destruct kind;
    bad_read [Execute 0; Choose 0 1; Inject 0; Inject 0; Arrive 0 2 1;
              Choose 1 0; Execute 1; Inject 1; Execute 1; Execute 1]
      1 0 1.
Qed.

(** Node 0's second message jams the network while both nodes want to send their flags. *)
Section Jam.
Let T := migration 2 others 2 true false 1 Network 255.
Let s := after T [Execute 0; Choose 0 2; Inject 0; Inject 0; Choose 1 0; Execute 1;
                  Arrive 0 1 1; Arrive 0 1 1].

Lemma jam_formed : well_formed T.
Proof.
  apply well_formed_by; [easy|]. intros c i o (_ & Hi & <-). cbn [T migration program].
  unfold migrate. split_ifs; unfold active; cbn; intuition lia.
Qed.

Lemma jam_is_final a : step T s a = None.
Proof.
  assert (Hjammed : jammed T s = true) by reflexivity.
  assert (Hsending :
    forall c, active T c = true -> exists to, op_of T c (pc s c) = Signal to flag true false).
  { intros c [Hc _]%active_spec. cbn in Hc.
    assert (c = 0 \/ c = 1) as [-> | ->] by lia; now eexists. }
  clearbody s. destruct (step T s a) eqn:Hstep; [exfalso | easy].
  step_cases Hstep; try lia; split_guards;
    match goal with H : active T _ = true |- _ => destruct (Hsending _ H) as [to Hsend] end;
    now rewrite Hsend in *.
Qed.

Lemma flag_does_not_poll :
  well_formed T /\ can_commit T Deadlock /\
  exists s, reachable T s /\ jammed T s = true /\ forall a, step T s a = None.
Proof.
  split; [exact jam_formed|]. split; exists s; (split; [apply after_reachable|]).
  - exists 0. split; [easy|]. intros s' Hleads. f_equal.
    induction Hleads as [|s1 a s2 _ -> Hstep]; [easy | now rewrite jam_is_final in Hstep].
  - split; [reflexivity | exact jam_is_final].
Qed.
End Jam.

(** On a 2 x 2 torus, node 0 finishes step 0 and starts step 1 before node 1 has read anything. *)
Definition lapping : list action :=
  [Inject 0; Inject 1; Inject 2; Inject 3;
   Arrive 0 0 0; Arrive 1 0 0; Execute 0; Execute 0; Inject 0;
   Arrive 2 0 2; Arrive 3 0 2; Execute 2; Execute 2; Inject 2;
   Arrive 0 3 0; Arrive 2 3 0; Execute 0; Execute 0; Inject 0;
   Arrive 0 0 1; Arrive 1 0 1; Execute 1; Arrive 0 6 1].

Lemma one_bank_overwrites : can_commit (all_reduce [2; 2] 1 255) Overwrite.
Proof. bad_read lapping 1 0 6. Qed.

Lemma one_bank_miscounts :
  exists s v, computes (all_reduce [2; 2] 1 255) (fun t _ => t) s v /\ pc s 1 = 6 /\ result v 1 = 1.
Proof.
  do 2 eexists. split.
  - apply run_computes with
      (trace := lapping ++ [Execute 1; Inject 1; Arrive 2 0 3; Arrive 3 0 3; Execute 3; Execute 3;
        Inject 3;
                            Arrive 1 3 1; Arrive 3 3 1; Execute 1; Execute 1]), computes_start.
  - split; vm_compute; reflexivity.
Qed.

(** A round that repeats its steps. Its names are split between two _strands_, each a table of the
    operations that use them: the core, whose round is shorter, and the rest. Each is checked for
    its own names, the rest with facts that the core shows. Of the whole round, the checker only
    sees that it is made of those two, and runs it once. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order Counters Check Alike Runs.

(** Not trusted, like a certificate. *)
Record strand := {
  laps : Z;                         (* its rounds in one of the table *)
  steps : Z;
  length_of : client -> Z;
  op_at : client -> Z -> op;
  step_in : client -> Z -> Z;
  kept_before : client -> Z -> Z;   (* by the table's position, up to its size *)
  receives : client -> bool }.      (* the strand posts to it *)

Record folding := {
  core : strand;
  rest : strand;
  in_core : name -> bool;
  origin : client -> Z -> Z;        (* the table's instance for one of the rest *)
  whole_run : run_hints }.

(** Stands in a strand for an operation of the other. *)
Definition idle : op := local AtOnce true 0 None None None.

Definition all_names (ok : name -> bool) (o : op) : bool :=
  match reads o with Some r => ok (buffer (fst r)) | None => true end &&
  match writes o with Some w => ok (buffer (fst w)) | None => true end &&
  match counts o with Some x => ok x | None => true end &&
  match counts_fetch o with Some x => ok x | None => true end &&
  match marked o with Some k => ok (snd k) | None => true end.

Definition table_of (T : table) (S : strand) : table :=
  {| period := steps S; size := length_of S; program := op_at S; step_at := step_in S;
     clients := clients T; depth := depth T; start := start T; capacity := capacity T;
     flag_start := flag_start T; flag_stride := flag_stride T; pressure := pressure T |}.

(** How many of the strand's instances come before one of the table. *)
Definition place_in (T : table) (S : strand) (c : client) (n : Z) : Z :=
  if active T c then n / size T c * laps S * length_of S c + kept_before S c (n mod size T c) else 0.

Section Strand.
Variables (T : table) (S : strand) (owns : name -> bool).
Let U := table_of T S.
Let disowns x := negb (owns x).

Definition kept (c : client) (i : Z) : bool := kept_before S c (i + 1) =? kept_before S c i + 1.

(** The strand has this very operation. *)
Definition copied (c : client) (i : Z) : bool :=
  let o := program T c i in
  let m := kept_before S c i in
  kept c i && active U c && same_op (op_of U c m) o && (step_of U c m =? step_at T c i) &&
  all_names owns o && (negb (is_post o) || forallb (receives S) (targets o)).

(** Or else it is nothing to the strand, which must be able to pop when the table does. *)
Definition foreign (c : client) (i : Z) : bool :=
  let o := program T c i in
  let m := kept_before S c i in
  all_names disowns o &&
  if kept c i then active U c && same_op (op_of U c m) idle
  else (kept_before S c (i + 1) =? m) && (negb (polls o && receives S c) || active U c && polls (op_of U c m)).

Definition check_strand : option refusal :=
  unless ((period T =? laps S * steps S) && all_below (clients T) (fun c =>
    negb (active T c) || (kept_before S c 0 =? 0) && (kept_before S c (size T c) =? laps S * length_of S c)))
    Misfit ;;
  each_operation T InStrand (fun c i => copied c i || foreign c i).

End Strand.

Section Folded.
Variables (T : table) (F : folding) (of_core of_rest : certificate).

(** The client has passed [a] of the table, and so the fact's conclusion has passed [b]. *)
Definition given_by_core (f : fact) : bool :=
  let c := premise_client f in
  let d := who (conclusion f) in
  let a := origin F c (premise_instance f) in
  let b := origin F d (instance (conclusion f)) in
  active T c && active T d && is_done (conclusion f) &&
  (place_in T (rest F) c a <=? premise_instance f) && (instance (conclusion f) <? place_in T (rest F) d (b + 1)) &&
  follows (table_of T (core F)) of_core
    (begun c (place_in T (core F) c (a + 1))) (passed d (place_in T (core F) d b)).

(** [None] for both halves accepts the table. *)
Definition check_folded (h : half) : option refusal :=
  let K := table_of T (core F) in
  let R := table_of T (rest F) in
  match h with
  | First =>
      unless ((given of_core =? 0) && (laps (rest F) =? 1)) Misfit ;;
      check_strand T (core F) (in_core F) ;; check_strand T (rest F) (fun x => negb (in_core F x)) ;;
      check_signals K of_core
  | Second =>
      check_run T (whole_run F) ;; check_buffers K of_core ;;
      first_below (given of_rest) (fun index => unless (given_by_core (item (facts of_rest) index)) (BadFact index)) ;;
      check_signals R of_rest ;; check_buffers R of_rest
  end.

End Folded.

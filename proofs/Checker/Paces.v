(** Clients that keep different paces. Their table is unrolled to a common round and checked as
    that, with a slow client's steps spread out over the round. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Flags Check.

(** Not trusted, like a certificate. *)
Record paces := {
  common : Z;                   (* a multiple of every pace *)
  rounds : client -> Z;         (* that a client does in the common round *)
  pace_at : place -> option Z }.  (* of a buffer's users; none if they only add to it *)

Definition stretched_write (k : Z) (w : access * sort) : access * sort :=
  (fst w, match snd w with Zeros lag => Zeros (k * lag) | Plain => Plain | Accumulating => Accumulating end).

(** The operation, where each step has become [k]. *)
Definition stretched (k : Z) (o : op) : op :=
  {| reads := match reads o with Some r => Some (fst r, k * snd r) | None => None end;
     writes := match writes o with Some w => Some (stretched_write k w) | None => None end;
     does := does o; polls := polls o; holder := holder o; targets := targets o;
     is_ordered := is_ordered o; is_fenced := is_fenced o;
     stores := stores o; counts := counts o; counts_fetch := counts_fetch o |}.

Section Paces.
Variables (T : table) (P : paces).

Definition pace (c : client) : Z := Z.max 1 (rounds P c).
Definition stretch (c : client) : Z := common P / pace c.

Definition unrolled : table :=
  {| period := common P * period T;
     size c := pace c * size T c;
     program c i := stretched (stretch c) (op_of T c i);
     step_at c i := stretch c * step_of T c i;
     clients := clients T; depth := depth T; start := start T; capacity := capacity T;
     flag_start := flag_start T; flag_stride := flag_stride T; pressure := pressure T |}.

Definition at_pace (c : client) (adds : bool) (x : place) : bool :=
  match pace_at P x with Some p => p =? pace c | None => adds end.

(** Unrolling keeps the order of labels only among clients of one pace, and changes flags' values. *)
Definition keeps_pace (c : client) (i : Z) : bool :=
  let o := program T c i in
  (0 <? stretch c) && (stretch c * pace c =? common P) &&
  (if await_of o then false else true) &&
  match reads o with Some r => at_pace c false (holder o, buffer (fst r)) | None => true end &&
  match writes o with
  | Some w => forallb (fun d => at_pace c (negb (is_plain w)) (d, buffer (fst w))) (receivers o)
  | None => true
  end.

(** [None] lets a check of the unrolled table stand for one of this. *)
Definition check_paces : option refusal := each_operation T KeepsPace keeps_pace.

End Paces.

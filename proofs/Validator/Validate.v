(** The validator of traces. It takes an event at a time, whatever its count, and keeps no history. *)

From Tallyproof Require Import Machine Traces.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control Contents.

Record tracker := {
  controls : control;
  lanes : dict ledger;
  unlanded : dict ledger;
  marks : dict (list mark) }.

Definition is_reading (e : event) : bool :=
  match e with
  | Completes _ _ | Fetches _ _ _ _ => true
  | Chooses _ _ _ | Injects _ _ _ | Arrives _ _ _ _ | Pops _ _ _ _ => false
  end.

Definition lands_at (o : op) (e : event) : option client :=
  match e with
  | Completes _ _ => Some (holder o)
  | Arrives _ _ d _ => when (negb (is_post o)) d
  | Pops _ _ d _ => Some d
  | Chooses _ _ _ | Injects _ _ _ | Fetches _ _ _ _ => None
  end.

Definition position (v : tracker) (c : client) : Z := next (get (progresses (controls v)) c 0 0).

Section Validate.
Variable T : table.

Definition first_tracker : outcome tracker :=
  need 0 <=? period T or IllFormed;
  do K <- first_control T;
  Fine {| controls := K; lanes := open_ledgers T (habits T) (traffic T);
          unlanded := open_ledgers T (fun _ => tt) (writings T); marks := empty [] |}.

Definition feed (v : tracker) (e : event) : outcome tracker :=
  let '(c, n) := instance_of e in
  let o := op_of T c n in
  need 0 <? times e or WrongAction;
  do L <- allow T (controls v) (lanes v) o e;
  do W <- (if is_reading e then check_read T (controls v) (unlanded v) (marks v) o c n else Fine (unlanded v));
  do M <- match lands_at o e with Some d => check_write T (marks v) o c n d | None => Fine (marks v) end;
  do K <- perform T (controls v) o e;
  Fine {| controls := K; lanes := L; unlanded := W; marks := M |}.

(** The program does this as it reads, and never holds the list. *)
Definition validate (events : list event) : outcome tracker :=
  fold_left (fun so_far e => do v <- so_far; feed v e) events first_tracker.

End Validate.

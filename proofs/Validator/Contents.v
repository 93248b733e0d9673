(** What the validator knows of buffers: a ledger of the writes that are still to land, ranked by
    label, and for each range that is written, the latest label that has landed. *)

From Tallyproof Require Import Machine.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger Control.

Record mark := { region : access; plain : bool; latest : Z * Z }.

Definition alike (a b : mark) : bool :=
  (if plain a then plain b else negb (plain b)) && (buffer (region a) =? buffer (region b)) &&
  match bytes (region a), bytes (region b) with
  | Some x, Some y => same x y
  | None, None => true
  | Some _, None | None, Some _ => false
  end.

Fixpoint remember (new : mark) (marks : list mark) : list mark :=
  match marks with
  | [] => [new]
  | m :: rest =>
      if alike m new then (if older (latest m) (latest new) then new :: rest else marks)
      else m :: remember new rest
  end.

(** A write over [x] that has landed with a label after [l]: [any], or else a plain one. *)
Definition landed_after (marks : list mark) (x : access) (l : Z * Z) (any : bool) : option mark :=
  first_of (fun m => older l (latest m) && (any || plain m) && overlap x (region m)) marks.

Section Contents.
Variable T : table.

Definition writings (_ : unit) (c : client) (i : Z) : list posting :=
  let o := program T c i in
  match writes o with
  | Some w => let l := label T c i w in map_back (fun d => Posting d (buffer (fst w)) 0 l d) (receivers o)
  | None => []
  end.

Definition touches (x : access) (c : client) (n : Z) : bool :=
  match writes (op_of T c n) with Some w => overlap x (fst w) | None => false end.

Definition check_read (K : control) (W : dict ledger) (M : dict (list mark)) (o : op) (c n : Z)
    : outcome (dict ledger) :=
  match reads o with
  | Some r =>
      let d := holder o in
      let b := buffer (fst r) in
      let l := expected T c n r in
      do W <- (if fst l <? 0 then Fine W
               else demand T (fun _ => period T) (has_landed K) l (touches (fst r)) (NotLanded (d, b) l) W d b 0);
      match landed_after (get M d b 0) (fst r) l true with
      | Some m => Refused (Overwritten (d, b) l (latest m))
      | None => Fine W
      end
  | None => Fine W
  end.

Definition check_write (M : dict (list mark)) (o : op) (c n d : Z) : outcome (dict (list mark)) :=
  match writes o with
  | Some w =>
      let b := buffer (fst w) in
      let l := label T c n w in
      let marks := remember {| region := fst w; plain := is_plain w; latest := l |} (get M d b 0) in
      match landed_after marks (fst w) l (is_plain w) with
      | Some m => Refused (Stale (d, b) (latest m))
      | None => Fine (put M d b 0 marks)
      end
  | None => Fine M
  end.

End Contents.

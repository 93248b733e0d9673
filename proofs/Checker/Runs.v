(** Against deadlock, by a run: if every client can get through its first round with each packet
    landing at once, and a round sends all that a round waits for, then every round can follow.
    The run may go on into later rounds. No client may await a flag, and one that is posted to has
    to poll wherever it can block. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Dict Certificate Order Counters Progress Check.

(** Not trusted. A turn is the client that does its next operation. *)
Record run_hints := {
  turns : slice client;
  one_round : slice client;       (* in any order; asked for only if [turns] goes further *)
  poll_at : client -> option Z }. (* a position that polls, for a client that is posted to *)

Fixpoint unseen (seen : dict bool) (l : list Z) : bool :=
  match l with
  | [] => true
  | x :: l => negb (get seen x 0 0) && unseen (put seen x 0 0 true) l
  end.

Definition distinct (l : list Z) : bool :=
  match l with [] | [_] => true | _ :: _ :: _ => unseen (empty false) l end.

Definition count_in (counted : dict Z) (counter : option place) (amount : Z) : dict Z :=
  match counter with
  | Some (c, x) => put counted c x 0 (get counted c x 0 + amount)
  | None => counted
  end.

Record run := {
  next : dict Z;      (* by client *)
  arrivals : dict Z;  (* by counter *)
  claimed : dict Z }. (* by waiter and counter *)

Inductive progress := Going (r : run) | Stuck (c : client) (n : Z).

Section Runs.
Variables (T : table) (H : run_hints).

Definition is_posted_to (d : client) : bool := if poll_at H d then true else false.

Definition polls_enough (c : client) (i : Z) : bool :=
  let o := program T c i in
  can_finish o && distinct (targets o) &&
  (negb (is_post o) || forallb (fun d => active T d && (0 <? depth T d) && is_posted_to d) (targets o)) &&
  match needs_of o with Awaits _ _ _ => false | AtOnce | Waits _ _ | Resets _ | Drains | Quiets => true end &&
  match poll_at H c with
  | Some n => polls o || negb (blocks o) && polls (op_of T c n)
  | None => true
  end.

Fixpoint deliver (o : op) (counted : dict Z) (to : list client) : dict Z :=
  match to with
  | [] => counted
  | d :: to =>
      let counted := count_in counted (held_by d (counts o)) (packets_of o) in
      deliver o (if fetches o then count_in counted (held_by (holder o) (counts_fetch o)) (packets_of o) else counted) to
  end.

(** With [in_order], a wait needs its counts. *)
Definition take_turn (in_order : bool) (r : run) (c : client) : progress :=
  let n := get (next r) c 0 0 in
  if active T c then
    let o := op_of T c n in
    let go claimed := Going {| next := put (next r) c 0 0 (n + 1); claimed := claimed;
                               arrivals := deliver o (arrivals r) (targets o) |} in
    match needs_of o with
    | Waits (d, x) count =>
        let total := get (claimed r) c d x + count in
        if in_order && (start T (d, x) + get (arrivals r) d x 0 <? total) then Stuck c n
        else go (put (claimed r) c d x total)
    | AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets => go (claimed r)
    end
  else Stuck c n.

Definition take_turns (in_order : bool) (all : slice client) : progress :=
  fold_below (items all)
    (fun p j => match p with Going r => take_turn in_order r (item all j) | Stuck c n => Stuck c n end)
    (Going {| next := empty 0; arrivals := empty 0; claimed := empty 0 |}).

Definition gets_enough (r : run) (c : client) (i : Z) : bool :=
  match needs_of (program T c i) with
  | Waits (d, x) _ => get (claimed r) c d x <=? get (arrivals r) d x 0
  | AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets => true
  end.

Definition ends_round (r : run) : bool :=
  all_below (clients T) (fun c => get (next r) c 0 0 =? Z.max 0 (size T c)).

Definition check_balance (p : progress) : option refusal :=
  match p with
  | Going r => unless (ends_round r) Misfit ;; each_operation T GetsEnough (gets_enough r)
  | Stuck _ _ => Some Misfit
  end.

Definition check_run : option refusal :=
  unless (all_below (clients T) (fun c => 0 <=? depth T c)) BadTable ;;
  each_operation T PollsEverywhere polls_enough ;;
  match take_turns true (turns H) with
  | Going r =>
      first_below (clients T) (fun c =>
        let n := get (next r) c 0 0 in unless (size T c <=? n) (BadOperation RunsInOrder c n)) ;;
      check_balance (if ends_round r then Going r else take_turns false (one_round H))
  | Stuck c n => Some (if active T c then BadOperation RunsInOrder c n else Misfit)
  end.

End Runs.

(** Ledgers, which show in bounded memory that all instances of some operations, up to a rank, are
    done: the writes that a read expects, or the packets that another stays behind.

    A ledger has an entry for each operation and destination. The entry names one instance, and
    says that those of earlier rounds are done. It moves on only when a demand reaches its rank. *)

From Tallyproof Require Import Machine.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome.

Inductive ledger :=
| Blank
| Entry (rank : Z * Z) (c : client) (n : Z) (d : client)
| Both (least : Z * Z) (one other : ledger).

Definition both (a b : ledger) : ledger :=
  match a, b with
  | Blank, _ => b
  | _, Blank => a
  | (Entry x _ _ _ | Both x _ _), (Entry y _ _ _ | Both y _ _) => Both (if older y x then y else x) a b
  end.

(** The halves change places, which keeps the tree balanced. *)
Fixpoint enter (entry t : ledger) : ledger :=
  match t with
  | Both _ a b => both (enter entry b) a
  | Blank | Entry _ _ _ _ => both t entry
  end.

(** Where an operation is entered: the ledger's key, its rank in the first round, its destination. *)
Inductive posting := Posting (x y z : Z) (rank : Z * Z) (d : client).

Definition open_ledgers {B} (T : table) (about : client -> B)
    (postings : B -> client -> Z -> list posting) : dict ledger :=
  fold_ops T about (fun b c D i =>
    fold_left (fun D '(Posting x y z rank d) => put D x y z (enter (Entry rank c i d) (get D x y z)))
      (postings b c i) D) (empty Blank).

Section Demand.
Variable T : table.
Variable gain : client -> Z.  (* what a round adds to a rank *)
Variable done : client -> Z -> client -> bool.
Variable limit : Z * Z.

Fixpoint catch_up (fuel : nat) (rank : Z * Z) (c n d : Z) : ledger :=
  match fuel with
  | O => Entry rank c n d
  | S fuel =>
      if negb (older limit rank) && done c n d
      then catch_up fuel (fst rank + gain c, snd rank) c (n + size T c) d
      else Entry rank c n d
  end.

Fixpoint settle (t : ledger) : ledger :=
  match t with
  | Blank => t
  | Entry rank c n d =>
      if older limit rank then t else catch_up (Z.to_nat (fst limit - fst rank + 1)) rank c n d
  | Both least a b => if older limit least then t else both (settle a) (settle b)
  end.

Fixpoint overdue (matters : client -> Z -> bool) (t : ledger) : option (client * Z) :=
  match t with
  | Blank => None
  | Entry rank c n _ => if negb (older limit rank) && matters c n then Some (c, n) else None
  | Both least a b =>
      if older limit least then None
      else match overdue matters a with None => overdue matters b | found => found end
  end.

(** All that matters in one ledger, up to [limit], must be done. *)
Definition demand (matters : client -> Z -> bool) (why : client -> Z -> refusal)
    (D : dict ledger) (x y z : Z) : outcome (dict ledger) :=
  let t := settle (get D x y z) in
  match overdue matters t with Some (c, n) => Refused (why c n) | None => Fine (put D x y z t) end.

End Demand.

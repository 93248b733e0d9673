(** How the validator refuses an event, and the loops that its parts share. *)

From Tallyproof Require Import Machine Checker.Loops.

Inductive refusal :=
| IllFormed
| OutOfTurn (c : client) (next : Z)
| WrongAction
| Jammed (owner : client)
| AtMost (count : Z)
| NotChosen
| ChosenTwice
| InNetwork (count : Z)
| NotFetched
| ToFetch (count : Z)
| Overtakes (c : client) (n : Z)
| NoRoom (held : Z)
| NotPolling
| NoMessage
| NotOldest (c : client) (n count : Z)
| TooFew (count : Z)
| NotEmpty (held : Z)
| FlagHolds (held wanted : Z)
| NotQuiet (c : client) (n : Z)
| NotLanded (buffer : place) (expected : Z * Z) (c : client) (n : Z)
| Overwritten (buffer : place) (expected found : Z * Z)
| Stale (buffer : place) (found : Z * Z)
| Unwaited (counter : place) (count : Z)
| Overflows (counter : place) (count : Z).

Inductive outcome (A : Type) := Fine (result : A) | Refused (why : refusal).
Arguments Fine {A}.
Arguments Refused {A}.

Notation "'do' x <- first ; rest" := (match first with Fine x => rest | Refused why => Refused why end)
  (at level 200, x name, first at level 100, rest at level 200, only parsing).
Notation "'need' test 'or' why ; rest" := (if test then rest else Refused why)
  (at level 200, test at level 100, why at level 100, rest at level 200, only parsing).

Fixpoint first_of {A} (test : A -> bool) (l : list A) : option A :=
  match l with [] => None | x :: l => if test x then Some x else first_of test l end.

(** [map], in reverse and in constant stack space. *)
Definition map_back {A B} (f : A -> B) (l : list A) : list B := fold_left (fun r x => f x :: r) l [].

(** Over each operation of the first round. [about] is computed once for each client. *)
Definition fold_ops {A B} (T : table) (about : client -> B) (f : B -> client -> A -> Z -> A) (a : A) : A :=
  fold_below (clients T) (fun a c => fold_below (size T c) (f (about c) c) a) a.

(* Extracted from Outcome.v by make -C proofs extract. Do not edit. *)
open Loops
open Machine

type refusal =
| IllFormed
| OutOfTurn of int * int
| WrongAction
| Jammed of int
| AtMost of int
| NotChosen
| ChosenTwice
| InNetwork of int
| NotFetched
| ToFetch of int
| Overtakes of int * int
| NoRoom of int
| NotPolling
| NoMessage
| NotOldest of int * int * int
| TooFew of int
| NotEmpty of int
| FlagHolds of int * int
| NotQuiet of int * int
| NotLanded of (int * int) * (int * int) * int * int
| Overwritten of (int * int) * (int * int) * (int * int)
| Stale of (int * int) * (int * int)
| Unwaited of (int * int) * int
| Overflows of (int * int) * int

type 'a outcome =
| Fine of 'a
| Refused of refusal

(** val first_of : ('a1 -> bool) -> 'a1 list -> 'a1 option **)

let rec first_of test = function
| [] -> None
| x :: l0 -> if test x then Some x else first_of test l0

(** val map_back : ('a1 -> 'a2) -> 'a1 list -> 'a2 list **)

let map_back f l =
  (fun f l a -> List.fold_left f a l) (fun r x -> (f x) :: r) l []

(** val fold_ops :
    table -> (int -> 'a2) -> ('a2 -> int -> 'a1 -> int -> 'a1) -> 'a1 -> 'a1 **)

let fold_ops t about f a =
  fold_below t.clients (fun a0 c -> fold_below (t.size c) (f (about c) c) a0)
    a

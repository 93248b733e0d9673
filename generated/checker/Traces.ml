(* Extracted from Traces.v by make -C proofs extract. Do not edit. *)

type event =
| Completes of int * int
| Chooses of int * int * int
| Injects of int * int * int
| Fetches of int * int * int * int
| Arrives of int * int * int * int
| Pops of int * int * int * int

(** val instance_of : event -> int * int **)

let instance_of = function
| Completes (c, n) -> (c, n)
| Chooses (c, n, _) -> (c, n)
| Injects (c, n, _) -> (c, n)
| Fetches (c, n, _, _) -> (c, n)
| Arrives (c, n, _, _) -> (c, n)
| Pops (c, n, _, _) -> (c, n)

(** val times : event -> int **)

let times = function
| Injects (_, _, count) -> count
| Fetches (_, _, _, count) -> count
| Arrives (_, _, _, count) -> count
| Pops (_, _, _, count) -> count
| _ -> 1

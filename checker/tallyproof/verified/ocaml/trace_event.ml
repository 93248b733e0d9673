(* Trusted: from a line of a trace to the event of Traces.v that it means. *)

open Machine
open Traces

exception No_operation
exception No_action

type t = {
  table : table;
  kind : int -> int -> string;  (* of a client's operation, by its position in the round *)
  firsts : int array array;  (* for each client, the position at which each step begins, and its size *)
}

let make table kind =
  let firsts c =
    let firsts = Array.make (if table.size c = 0 then 0 else table.period + 1) 0 in
    for i = 0 to table.size c - 1 do
      firsts.(table.step_at c i + 1) <- firsts.(table.step_at c i + 1) + 1
    done;
    for step = 1 to Array.length firsts - 1 do
      firsts.(step) <- firsts.(step) + firsts.(step - 1)
    done;
    firsts
  in
  { table; kind; firsts = Array.init table.clients firsts }

(* An instance's step, and its number in that step. *)
let step_and_op { table; firsts } c n =
  let i = n mod table.size c in
  (step_of table c n, i - firsts.(c).(table.step_at c i))

let of_line { table; kind; firsts } ({ event; client = c; step; op; target; count } : Trace_line.line) =
  let round = Checked.div step table.period and phase = Checked.modulo step table.period in
  if table.size c = 0 || op >= firsts.(c).(phase + 1) - firsts.(c).(phase) then raise No_operation;
  let i = firsts.(c).(phase) + op in
  let n = try Checked.(add (mul round (table.size c)) i) with Checked.Overflow -> raise No_operation in
  let count = if count = Trace_line.absent then 1 else count in
  match (event, target <> Trace_line.absent) with
  | "choose", false -> Chooses (c, n, count)
  | "inject", false -> Injects (c, n, count)
  | "fetch", true -> Fetches (c, n, target, count)
  | "land", true when not (is_post (table.program c i)) -> Arrives (c, n, target, count)
  | "enqueue", true when is_post (table.program c i) -> Arrives (c, n, target, count)
  | "pop", true -> Pops (c, n, target, count)
  | _, false when count = 1 && event = kind c i -> Completes (c, n)
  | _ -> raise No_action

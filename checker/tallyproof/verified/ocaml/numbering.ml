(* The numbers that a certificate gives to operations, copies and events. *)

open Machine
open Certificate
open Ints

type t = {
  table : table;
  first_op : Ints.t;  (* by client *)
  owner : Ints.t;  (* by operation *)
  first_copy : Ints.t;  (* by operation *)
  copy_op : Ints.t;
  copy_dest : Ints.t;
  by_dest : Ints.t;  (* each operation's copies, sorted by destination *)
  sorted_dest : Ints.t;  (* and those destinations *)
  ranks : Ints.t;  (* by operation: its place in the certificate's order, or -1 *)
}

let each_op table visit =
  for c = 0 to table.clients - 1 do
    for i = 0 to table.size c - 1 do visit c i (table.program c i) done
  done

let make table (order : Sections.section) =
  let first_op = zeros (table.clients + 1) in
  for c = 0 to table.clients - 1 do first_op.%(c + 1) <- first_op.%(c) + table.size c done;
  let ops = first_op.%(table.clients) in
  let owner = zeros ops and first_copy = zeros (ops + 1) in
  each_op table (fun c i o ->
      let op = first_op.%(c) + i in
      owner.%(op) <- c;
      first_copy.%(op + 1) <- first_copy.%(op) + List.length o.targets);
  let by_copy () = zeros first_copy.%(ops) in
  let copy_op = by_copy () and copy_dest = by_copy () and by_dest = by_copy () and sorted_dest = by_copy () in
  each_op table (fun c i o ->
      let op = first_op.%(c) + i in
      let first = first_copy.%(op) in
      o.targets |> List.iteri (fun j d ->
          copy_op.%(first + j) <- op;
          copy_dest.%(first + j) <- d);
      let copies = List.init (first_copy.%(op + 1) - first) (( + ) first) in
      List.stable_sort (fun a b -> copy_dest.%(a) - copy_dest.%(b)) copies |> List.iteri (fun j copy ->
          by_dest.%(first + j) <- copy;
          sorted_dest.%(first + j) <- copy_dest.%(copy)));
  let ranks = filled ops (-1) in
  for row = 0 to order.rows - 1 do ranks.%(Sections.cell order row 0) <- row done;
  { table; first_op; owner; first_copy; copy_op; copy_dest; by_dest; sorted_dest; ranks }

let op n c i = n.first_op.%(c) + i
let position n op = op - n.first_op.%(n.owner.%(op))

(* Those that have no rank come first. *)
let each_op_by_rank n visit =
  let ops = length n.owner in
  let _, by_rank = sort_by (ops + 1) (tabulate ops (fun op -> n.ranks.%(op) + 1)) (tabulate ops Fun.id) in
  for j = 0 to ops - 1 do
    let c = n.owner.%(by_rank.%(j)) and i = position n by_rank.%(j) in
    visit c i (n.table.program c i)
  done

(* The instance of an operation in a round. *)
let instance_in n op round =
  let c = n.owner.%(op) in
  op - n.first_op.%(c) + (round * (n.first_op.%(c + 1) - n.first_op.%(c)))

(* An operation's copy for [dest], if it has one; or else any number. *)
let copy n op dest =
  let first = n.first_copy.%(op) and last = n.first_copy.%(op + 1) - 1 in
  if last <= first then first else n.by_dest.%(first_at_least n.sorted_dest dest first last)

let fan_out n c i =
  let first = n.first_copy.%(op n c i) in
  { items = n.first_copy.%(op n c i + 1) - first; item = (fun j -> n.copy_dest.%(first + j)) }

let target_slot n c i dest = copy n (op n c i) dest - n.first_copy.%(op n c i)

let event_op n id = if id land 3 = 0 then id asr 2 else n.copy_op.%(id asr 2)

let event n id =
  let op = event_op n id in
  let stage_of = match id land 3 with 0 -> Done | 1 -> Fetched | 2 -> Arrived | _ -> Popped in
  let dest = if id land 3 = 0 then 0 else n.copy_dest.%(id asr 2) in
  { stage_of; who = n.owner.%(op); instance = position n op; dest }

(* The number of an increment, given as its event in round 0. *)
let increment n e =
  (2 * copy n (op n e.who e.instance) e.dest) + Bool.to_int (e.stage_of = Fetched)

(* The numbers that a certificate gives to operations, copies and events. *)

open Machine
open Certificate

type t = {
  table : table;
  first_op : int array;  (* by client *)
  owner : int array;  (* by operation *)
  first_copy : int array;  (* by operation *)
  copy_op : int array;
  copy_dest : int array;
  by_dest : int array;  (* each operation's copies, sorted by destination *)
  ranks : int array;  (* by operation: its place in the certificate's order, or -1 *)
  by_rank : int array;
}

let each_op table visit =
  for c = 0 to table.clients - 1 do
    for i = 0 to table.size c - 1 do visit c i (table.program c i) done
  done

(* A stable counting sort of the entries 0 .. count - 1: where each key begins, and the order. *)
let sort_by keys count entry key =
  let first = Array.make (keys + 1) 0 in
  for j = 0 to count - 1 do let k = key j + 1 in first.(k) <- first.(k) + 1 done;
  for k = 1 to keys do first.(k) <- first.(k) + first.(k - 1) done;
  let next = Array.copy first and sorted = Array.make count 0 in
  for j = 0 to count - 1 do
    let k = key (entry j) in
    sorted.(next.(k)) <- entry j;
    next.(k) <- next.(k) + 1
  done;
  (first, sorted)

let make table (order : Sections.section) =
  let first_op = Array.make (table.clients + 1) 0 in
  for c = 0 to table.clients - 1 do first_op.(c + 1) <- first_op.(c) + table.size c done;
  let ops = first_op.(table.clients) in
  let owner = Array.make ops 0 and first_copy = Array.make (ops + 1) 0 in
  each_op table (fun c i o ->
      let op = first_op.(c) + i in
      owner.(op) <- c;
      first_copy.(op + 1) <- first_copy.(op) + List.length o.targets);
  let copy_op = Array.make first_copy.(ops) 0 and copy_dest = Array.make first_copy.(ops) 0 in
  each_op table (fun c i o ->
      let op = first_op.(c) + i in
      o.targets |> List.iteri (fun j d ->
          copy_op.(first_copy.(op) + j) <- op;
          copy_dest.(first_copy.(op) + j) <- d));
  let copies = Array.length copy_op in
  let _, sorted = sort_by table.clients copies Fun.id (fun copy -> copy_dest.(copy)) in
  let _, by_dest = sort_by ops copies (fun j -> sorted.(j)) (fun copy -> copy_op.(copy)) in
  let ranks = Array.make ops (-1) in
  for row = 0 to order.rows - 1 do ranks.(order.cell row 0) <- row done;
  let _, by_rank = sort_by (order.rows + 1) ops Fun.id (fun op -> ranks.(op) + 1) in
  { table; first_op; owner; first_copy; copy_op; copy_dest; by_dest; ranks; by_rank }

let op n c i = n.first_op.(c) + i
let position n op = op - n.first_op.(n.owner.(op))

let each_op_by_rank n visit =
  n.by_rank |> Array.iter (fun op ->
      let c = n.owner.(op) and i = position n op in
      visit c i (n.table.program c i))

(* The instance of an operation in a round. *)
let instance_in n op round = position n op + (round * n.table.size n.owner.(op))

(* An operation's copy for [dest], if it has one; or else any number. *)
let copy n op dest =
  let first = n.first_copy.(op) and last = n.first_copy.(op + 1) - 1 in
  if last <= first then first
  else n.by_dest.(Places.bisect first last (fun j -> n.copy_dest.(n.by_dest.(j)) >= dest))

let fan_out n c i =
  let first = n.first_copy.(op n c i) in
  { items = n.first_copy.(op n c i + 1) - first; item = (fun j -> n.copy_dest.(first + j)) }

let target_slot n c i dest = copy n (op n c i) dest - n.first_copy.(op n c i)

let event_op n id = if id land 3 = 0 then id asr 2 else n.copy_op.(id asr 2)

let event n id =
  let op = event_op n id in
  let stage_of = match id land 3 with 0 -> Done | 1 -> Fetched | 2 -> Arrived | _ -> Popped in
  let dest = if id land 3 = 0 then 0 else n.copy_dest.(id asr 2) in
  { stage_of; who = n.owner.(op); instance = position n op; dest }

(* The number of an increment, given as its event in round 0. *)
let increment n e =
  (2 * copy n (op n e.who e.instance) e.dest) + Bool.to_int (e.stage_of = Fetched)

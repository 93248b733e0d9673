(* Finds the facts that lead from one event to another. The verified code checks each answer. *)

open Machine
open Certificate
open Ints

(* Facts are sorted by the client of their premise, then by the operation of their conclusion, then by
   its copy. *)
type t = {
  numbering : Numbering.t;
  hubs : int list;
  first : Ints.t;  (* by client: where its facts begin *)
  index : Ints.t;  (* in the certificate *)
  source : Ints.t;  (* the operation of the conclusion *)
  event : Ints.t;
  target : int array;  (* the instance of the premise *)
  best : Ints.t;  (* the earliest target from here to the end of the conclusion's client *)
}

(* One more than an event's copy, or 0 if it has none. *)
let copy_of id = if id land 3 = 0 then 0 else 1 + (id asr 2)

let make (n : Numbering.t) ({ facts; hubs; _ } : Sections.t) =
  let column value = tabulate facts.rows value in
  let sources = column (fun f -> Numbering.event_op n (Sections.cell facts f 0)) in
  let copies = column (fun f -> copy_of (Sections.cell facts f 0)) in
  let _, by_copy = sort_by (1 + length n.copy_op) copies (column Fun.id) in
  let _, by_source = sort_by (length n.owner) sources by_copy in
  let first, index = sort_by n.table.clients (column (fun f -> n.owner.%(Sections.cell facts f 1))) by_source in
  let source = column (fun j -> sources.%(index.%(j))) in
  let event = column (fun j -> Sections.cell facts index.%(j) 0) in
  let target =
    Array.init facts.rows (fun j ->
        Numbering.instance_in n (Sections.cell facts index.%(j) 1) (Sections.cell facts index.%(j) 2))
  in
  let best = column Fun.id in
  for c = 0 to n.table.clients - 1 do
    for j = first.%(c + 1) - 2 downto first.%(c) do
      if n.owner.%(source.%(j)) = n.owner.%(source.%(j + 1)) && target.(best.%(j + 1)) < target.(j)
      then best.%(j) <- best.%(j + 1)
    done
  done;
  let hubs = List.init hubs.rows (fun j -> Sections.cell hubs j 0) in
  { numbering = n; hubs; first; index; source; event; target; best }

(* The earliest instance of [client] that one fact puts after [e], with that fact and its round. *)
let earliest r e client =
  let n = r.numbering in
  let size = n.table.size e.who in
  let round = Checked.div e.instance size in
  let op = Numbering.op n e.who (e.instance - (round * size)) in
  let low = r.first.%(client) and high = r.first.%(client + 1) in
  let at = first_at_least r.source op low high in
  let consider found j round =
    let target = r.target.(j) + (round * n.table.size client) in
    match found with
    | Some (earlier, _) when earlier <= target -> found
    | _ -> Some (target, (r.index.%(j), round))
  in
  if e.stage_of = Done then
    let onwards found j round =
      if j < high && r.source.%(j) < n.first_op.%(e.who + 1) then consider found r.best.%(j) round
      else found
    in
    onwards (onwards None at round) (first_at_least r.source n.first_op.%(e.who) low at) (round + 1)
  else
    let copy = 1 + Numbering.copy n op e.dest in
    let rec scan found j =
      if j = high || r.source.%(j) <> op || copy_of r.event.%(j) <> copy then found
      else
        let id = r.event.%(j) in
        let suffices = id land 3 >= Order.height e.stage_of && n.copy_dest.%(id asr 2) = e.dest in
        scan (if suffices then consider found j round else found) (j + 1)
    in
    let reached j = r.source.%(j) <> op || copy_of r.event.%(j) >= copy in
    scan None (if at = high || reached at then at else Places.bisect at high reached)

let route r a b =
  let reaching e rest =
    match earliest r e a.who with
    | Some (target, step) when target <= a.instance -> Some (step :: rest)
    | _ -> None
  in
  let through hub =
    Option.bind (earliest r b hub) (fun (target, step) -> reaching (passed hub target) [ step ])
  in
  match reaching b [] with
  | Some path -> path
  | None -> Option.value (List.find_map through r.hubs) ~default:[]

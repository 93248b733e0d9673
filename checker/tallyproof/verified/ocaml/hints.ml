(* Turns a certificate's sections into the functions that the verified checker asks. A mistake here
   can only cause a refusal, as long as each function gives the same answer every time. *)

open Machine
open Certificate

let fact (n : Numbering.t) (facts : Sections.section) index =
  let op = facts.cell index 1 in
  { premise_client = n.owner.(op);
    premise_instance = Numbering.instance_in n op (facts.cell index 2);
    conclusion = Numbering.event n (facts.cell index 0) }

(* The first round of the increment [i] that is known to count nothing before [e]. *)
let blocked_round table routes e i =
  let first_after instance =
    Checked.max 0 (Loops.strides (instance + 1 - i.instance) (table.size i.who))
  in
  let by_fact = Option.map (fun (target, _) -> first_after target) (Routes.earliest routes e i.who) in
  let by_structure =
    let round = first_after e.instance in
    let later = Order.shift table round i in
    let in_lane = i.stage_of = Arrived && Order.behind table i.who later.instance i.dest e in
    if i.who = e.who && (e.stage_of = Done || in_lane) then Some round else None
  in
  match (by_fact, by_structure) with
  | Some a, Some b -> Some (Checked.min a b)
  | None, round | round, None -> round

let chain table fact index a b =
  let first = fact a in
  let round = if Order.implies table first.conclusion (fact index).conclusion then 0 else 1 in
  if b < 0 then [ (a, round) ]
  else
    let middle = Order.shift table round (premise first) in
    let gap = middle.instance - (fact b).conclusion.instance in
    [ (b, Loops.strides gap (table.size middle.who)); (a, round) ]

let windows (n : Numbering.t) routes (post_gates : Sections.section) =
  let all = Places.Names.create 16 in
  for row = 0 to post_gates.rows - 1 do
    let copy = post_gates.cell row 0 in
    let opens = Numbering.instance_in n (post_gates.cell row 1) (-post_gates.cell row 2) in
    Routes.earliest routes (Numbering.event n ((4 * copy) + 3)) n.copy_dest.(copy)
    |> Option.iter (fun (closes, _) -> Places.Names.replace all n.copy_op.(copy) { opens; closes })
  done;
  fun c i -> Places.Names.find_opt all (Numbering.op n c i)

let last_poll table c n =
  let rec search m =
    if m <= n - table.size c then n else if polls (op_of table c m) then m else search (m - 1)
  in
  search n

let make table (sections : Sections.t) : certificate =
  let n = Numbering.make table in
  let routes = Routes.make n sections in
  let fact = fact n sections.facts in
  let counters, counter_info, counter_slot, increment_slots = Places.counters n sections in
  let buffer_info, write_slot = Places.buffers n in
  let posts, post_slot = Places.posts n in
  let rule_of index =
    let a = sections.facts.cell index 4 in
    match sections.facts.cell index 3 with
    | 0 -> Tight increment_slots.(a)
    | 1 -> (
        let f = fact index in
        match op_of table f.premise_client f.premise_instance with
        | Wait (k, _, _) ->
            let { increments; _ } = counter_info k in
            Count (fun j -> blocked_round table routes f.conclusion (increments.item j))
        | Send _ | Post _ | Read _ | Write _ | Clear _ | Reset _ | Drain | Compute -> raise Not_found)
    | 2 -> Drained
    | 3 -> Chain (chain table fact index a (sections.facts.cell index 5))
    | _ -> raise Not_found
  in
  let ranks = Array.make (Array.length n.owner) (-1) in
  for row = 0 to sections.order.rows - 1 do ranks.(sections.order.cell row 0) <- row done;
  { facts = { items = sections.facts.rows; item = fact };
    route = (fun a b -> Routes.route routes a b);
    window_of = windows n routes sections.post_gates;
    last_poll = last_poll table;
    rank = (fun c i -> ranks.(Numbering.op n c i));
    ranks = sections.order.rows;
    increment_slot = (fun e -> increment_slots.(Numbering.increment n e));
    rule_of; counters; counter_info; counter_slot; buffer_info; write_slot; posts; post_slot }

(* Turns a certificate's sections into the functions that the verified checker asks. A mistake here
   can only cause a refusal, as long as each function gives the same answer every time. *)

open Machine
open Certificate
open Ints

let fact (n : Numbering.t) (facts : Sections.section) index =
  let op = Sections.cell facts index 1 in
  { premise_client = n.owner.%(op);
    premise_instance = Numbering.instance_in n op (Sections.cell facts index 2);
    conclusion = Numbering.event n (Sections.cell facts index 0) }

let relays table =
  let fences = Places.records table Places.pile and any = Array.make table.clients false in
  Numbering.each_op table (fun c i o ->
      if o.is_fenced && o.is_ordered then begin
        any.(c) <- true;
        List.iter (fun d -> Places.add (fences (c, d)) i) o.targets
      end);
  fun e ->
    if not any.(e.who) then e.instance
    else
      let { Places.count; all } = fences (e.who, e.dest) and size = table.size e.who in
      let position = Checked.modulo e.instance size in
      let next = Places.bisect 0 count (fun j -> all.(j) > position) in
      if count = 0 then e.instance
      else e.instance - position + if next = count then all.(0) + size else all.(next)

(* The first round of the increment [i] that is known to count nothing before [e]. *)
let blocked_round table order routes e i =
  let first_after instance =
    Checked.max 0 (Loops.strides (instance + 1 - i.instance) (table.size i.who))
  in
  let by_fact = Option.map (fun (target, _) -> first_after target) (Routes.earliest routes e i.who) in
  let held round =
    let later = Order.shift table round i in
    e.stage_of = Done || (i.stage_of = Arrived && Order.behind table order i.who later.instance i.dest e)
  in
  let by_structure =
    if i.who <> e.who then None
    else let round = first_after e.instance in List.find_opt held [ round; round + 1 ]
  in
  match (by_fact, by_structure) with
  | Some a, Some b -> Some (Checked.min a b)
  | None, round | round, None -> round

let chain table order index a b =
  let fact = order.facts.item in
  let first = fact a in
  let round = if Order.implies table order first.conclusion (fact index).conclusion then 0 else 1 in
  if b < 0 then [ (a, round) ]
  else
    let middle = Order.shift table round (premise first) in
    let gap = middle.instance - (fact b).conclusion.instance in
    [ (b, Loops.strides gap (table.size middle.who)); (a, round) ]

(* The counter of a fact's wait, and how many increments there are up to its threshold. *)
let cut_at table hints { premise_client = c; premise_instance = n; _ } =
  let k = Option.get (Counters.marked (op_of table c n)) in
  let h = hints.counter_info k in
  (k, h, Counter_index.within table k h (Counters.waited_through table hints k h c n))

let tight table hints f slot =
  let _, h, cut = cut_at table hints f in
  Tight (cut - 1 - Checked.modulo (cut - 1 - slot) h.increments.items, cut)

(* A count costs the counter's fan-in, so one sender's turns are tried first. *)
let counted table hints routes f =
  let k, h, cut = cut_at table hints f in
  let issued x = (Order.numbered table h.increments x).instance in
  let rec ends_operation x = if issued x < issued (x + 1) then x else ends_operation (x - 1) in
  let last = if h.one_sender then ends_operation (cut - 1) else -1 in
  if Facts.by_turns table hints f.premise_client f.premise_instance f.conclusion last k then InTurn last
  else Needed (fun j -> blocked_round table hints.order routes f.conclusion (h.increments.item j))

(* The facts with rule 6 come first. *)
let given (facts : Sections.section) =
  let rec from index = if index < facts.rows && Sections.cell facts index 3 = 6 then from (index + 1) else index in
  from 0

(* Each half of the check asks for only some of the indexes. *)
let make table (sections : Sections.t) : certificate =
  let n = Numbering.make table sections.order in
  let routes = Routes.make n sections in
  let counters = lazy (Counter_index.make n sections.gates) in
  let flags = lazy (Flag_index.make n sections.awaits) in
  let cells = lazy (Cell_index.make n) in
  let posts = lazy (Fifo_index.posts n) in
  let windows = lazy (Fifo_index.windows n routes sections.post_gates) in
  let ( ! ) = Lazy.force in
  let fact index = fact n sections.facts index and op c i = Numbering.op n c i in
  let tally c i = !counters.tallies.(op c i) in
  let needed c i =
    let k = Option.get (Counters.marked (table.program c i)) in
    Counter_index.to_reach table k (Counter_index.hints !counters k) (tally c i)
  in
  let rec rule_of index =
    let a = Sections.cell sections.facts index 4 in
    match Sections.cell sections.facts index 3 with
    | 0 -> tight table hints (fact index) !counters.increment_slots.%(a)
    | 1 -> counted table hints routes (fact index)
    | 2 | 4 | 5 -> Needed (fun _ -> None)
    | 3 -> Chain (chain table hints.order index a (Sections.cell sections.facts index 5))
    | _ -> raise Not_found
  and hints =
    { order =
        { facts = { items = sections.facts.rows; item = fact };
          given = given sections.facts;
          rule_of;
          route = (fun a b -> Routes.route routes a b);
          fan_out = (fun c i -> Numbering.fan_out n c i);
          target_slot = (fun c i dest -> Numbering.target_slot n c i dest);
          relay = relays table;
          last_poll = Fifo_index.last_poll table;
          rank = (fun c i -> n.ranks.%(op c i));
          ranks = sections.order.rows };
      list_counters = (fun () -> !counters.awaited);
      counter_info = (fun k -> Counter_index.hints !counters k);
      counter_slot = (fun k -> (!counters.counter k).slot);
      increment_slot = (fun e -> !counters.increment_slots.%(Numbering.increment n e));
      mark_slot = (fun c i -> !counters.mark_slots.%(op c i));
      list_flags = (fun () -> !flags.awaited);
      flag_info = (fun f -> Flag_index.hints (!flags.flag f));
      flag_slot = (fun f -> (!flags.flag f).slot);
      await_info = (fun c i -> Places.Names.find !flags.awaits (op c i));
      store_slot = (fun e -> !flags.store_slot e);
      cuts_of = (fun buffer -> !cells.cuts_at buffer);
      list_cells = (fun () -> !cells.layered);
      visit_slot = (fun c i number -> !cells.slot c i number);
      posts = (fun dest -> fst !posts dest);
      post_slot = (fun c i -> snd !posts c i);
      window_of = (fun c i -> !windows c i);
      jams = Fifo_index.jams table;
      tally; needed }
  in
  hints

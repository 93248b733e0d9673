(* Each counter's increments, waiters and gates. *)

open Machine
open Certificate
open Ints
open Places

type waiter = { id : int; its_marks : int pile; mutable total : int; mutable gates : int array }

type counter = {
  incoming : event pile;
  mutable slot : int;  (* -1 if it has no waiter *)
  mutable pollers : waiter list;
  mutable levels : int array;
  mutable hints : counter_hints option;
}

type t = {
  awaited : (int * int) slice;
  counter : int * int -> counter;
  increment_slots : Ints.t;  (* by increment *)
  mark_slots : Ints.t;  (* by operation *)
  tallies : int array;
}

let waiter counter c = List.find (fun w -> w.id = c) counter.pollers

let describe table counter =
  let increments = slice counter.incoming in
  let count = increments.items and levels = counter.levels in
  let sums = Array.make (count + 1) 0 in
  for j = 0 to count - 1 do
    sums.(j + 1) <- Checked.add sums.(j) (Counters.weight table (increments.item j))
  done;
  let all test = Loops.all_below count (fun j -> test (increments.item j)) in
  { increments;
    earlier_counts = (fun j -> sums.(j));
    rate = sums.(count);
    level = (fun j -> levels.(j));
    one_sender = all (fun e -> e.who = (increments.item 0).who);
    one_lane = all (fun e -> e.stage_of = Arrived && (table.program e.who e.instance).is_ordered);
    waiters = List.map (fun w -> w.id) counter.pollers;
    waiter_info =
      (fun c ->
        let w = waiter counter c in
        { marks = slice w.its_marks; gate = (fun j -> w.gates.(j)) }) }

let hints index k = Option.get (index.counter k).hints

(* An increment's level is the most that any of its gates has waited for. It is then lowered until
   no later increment has a lower one. *)
let read_gates (n : Numbering.t) index (gates : Sections.section) =
  let each_counter visit =
    for slot = 0 to index.awaited.items - 1 do visit (index.counter (index.awaited.item slot)) done
  in
  let rate k = (Option.get k.hints).rate in
  each_counter (fun k ->
      k.levels <- Array.make k.incoming.count 0;
      k.hints <- Some (describe n.table k);
      Array.fill k.levels 0 k.incoming.count min_int;
      List.iter (fun w -> w.gates <- Array.make k.incoming.count (-1)) k.pollers);
  for row = 0 to gates.rows - 1 do
    let j = index.increment_slots.%(Sections.cell gates row 0) in
    let op = Sections.cell gates row 1 and rounds = Sections.cell gates row 2 in
    let mark = n.table.program n.owner.%(op) (Numbering.position n op) in
    let k = index.counter (Option.get (Counters.marked mark)) in
    (waiter k n.owner.%(op)).gates.(j) <- Numbering.instance_in n op (-rounds);
    k.levels.(j) <- Checked.max k.levels.(j) (index.tallies.(op) - (rounds * rate k))
  done;
  each_counter (fun k ->
      let lower j level = k.levels.(j) <- Checked.min k.levels.(j) level in
      k.levels |> Array.iteri (fun j level -> if level = min_int then k.levels.(j) <- -rate k);
      let next_round = Array.fold_left Checked.min max_int k.levels + rate k in
      for j = k.incoming.count - 1 downto 0 do
        lower j (if j + 1 = k.incoming.count then next_round else k.levels.(j + 1))
      done)

let make (n : Numbering.t) gates =
  let counter =
    records n.table (fun () ->
        { incoming = pile (); slot = -1; pollers = []; levels = [||]; hints = None })
  in
  let awaited = pile () and mark_slots = zeros (length n.owner) and tallies = Array.make (length n.owner) 0 in
  Numbering.each_op n.table (fun c i o ->
      Counters.marked o |> Option.iter (fun place ->
          let k = counter place in
          if k.slot < 0 then k.slot <- push awaited place;
          if not (List.exists (fun w -> w.id = c) k.pollers) then
            k.pollers <- { id = c; its_marks = pile (); total = 0; gates = [||] } :: k.pollers;
          let w = waiter k c in
          w.total <- Checked.add w.total (Counters.count_of o);
          mark_slots.%(Numbering.op n c i) <- push w.its_marks i;
          tallies.(Numbering.op n c i) <- w.total));
  let increment_slots = zeros (2 * length n.copy_op) in
  Numbering.each_op_by_rank n (fun c i o ->
      o.targets |> List.iteri (fun j dest ->
          let add_increment id stage_of =
            let e = { stage_of; who = c; instance = i; dest } in
            Counters.counter_of n.table e
            |> Option.iter (fun k -> increment_slots.%(id) <- push (counter k).incoming e)
          in
          let copy = n.first_copy.%(Numbering.op n c i) + j in
          add_increment (2 * copy) Arrived;
          add_increment ((2 * copy) + 1) Fetched));
  let index = { awaited = slice awaited; counter; increment_slots; mark_slots; tallies } in
  read_gates n index gates;
  index

(* How many increments, counted through the rounds, a total has room for. *)
let within table k h total =
  let count = h.increments.items and counts = Checked.sub total (table.start k) in
  let rounds = Checked.div counts h.rate in
  let rest = counts - (rounds * h.rate) in
  (rounds * count) + bisect 0 count (fun j -> h.earlier_counts (j + 1) > rest)

(* How many increments of round 0 it takes to reach a total. *)
let to_reach table k h total =
  let counts = Checked.sub total (table.start k) in
  bisect 0 h.increments.items (fun j -> h.earlier_counts j >= counts)

(* Lists, for each counter and buffer, the operations that use it. The verified code checks that
   the lists are right. *)

open Machine
open Certificate

module Names = Hashtbl.Make (struct
  type t = int
  let equal = Int.equal
  let hash name = name
end)

(* A record for each place, made when it is first asked for. *)
let records table fresh =
  let names = Array.init table.clients (fun _ -> Names.create 1) in
  fun (client, name) ->
    try Names.find names.(client) name
    with Not_found ->
      let record = fresh () in
      Names.add names.(client) name record;
      record

(* A list that gives each new member its position. *)
type 'a pile = { mutable count : int; mutable latest_first : 'a list }

let pile () = { count = 0; latest_first = [] }

let push pile x =
  pile.latest_first <- x :: pile.latest_first;
  pile.count <- pile.count + 1;
  pile.count - 1

let slice pile =
  let all = Array.of_list (List.rev pile.latest_first) in
  pile.latest_first <- [];
  { items = pile.count; item = (fun j -> all.(j)) }

(* Counters *)

type waiter = {
  id : int;
  mutable tally : int;
  mutable its_waits : (int * int) list;
  mutable gates : int array;
}

type counter = {
  incoming : event pile;
  mutable slot : int;
  mutable packets : int;
  mutable pollers : waiter list;
  mutable levels : int array;  (* the highest tally at any gate, however far back; min_int if none *)
  mutable tight_totals : int list;
  mutable hints : counter_hints option;
}

let waiter counter c = List.find (fun w -> w.id = c) counter.pollers

let counter_hints counter =
  match counter.hints with
  | Some hints -> hints
  | None ->
      let hints =
        { increments = slice counter.incoming;
          rate = counter.packets;
          waiters = List.map (fun w -> w.id) counter.pollers;
          waits = (fun c -> (waiter counter c).its_waits);
          gate = (fun c j -> (waiter counter c).gates.(j));
          level = (fun j -> if counter.levels.(j) = min_int then 0 else counter.levels.(j));
          tight = counter.tight_totals }
      in
      counter.hints <- Some hints;
      hints

let counters (n : Numbering.t) ({ gates; facts; _ } : Sections.t) =
  let counter =
    records n.table (fun () ->
        { incoming = pile (); slot = -1; packets = 0; pollers = []; levels = [||];
          tight_totals = []; hints = None })
  in
  let awaited = pile () in
  let slots = Array.make (2 * Array.length n.copy_op) 0 in
  let tallies = Array.make (Array.length n.owner) 0 in
  let poll c i k count =
    let k' = counter k in
    if k'.slot < 0 then k'.slot <- push awaited k;
    if not (List.exists (fun w -> w.id = c) k'.pollers) then
      k'.pollers <- { id = c; tally = 0; its_waits = []; gates = [||] } :: k'.pollers;
    let w = waiter k' c in
    if count > 0 then w.its_waits <- (i, count) :: w.its_waits;
    w.tally <- w.tally + count;
    tallies.(Numbering.op n c i) <- w.tally
  in
  Numbering.each_op n.table (fun c i -> function
    | Wait (k, count, _) -> poll c i k count
    | Reset k -> poll c i k 0
    | Send (to_, _, _, packets, _, _, _, _) as o ->
        let add stage_of dest id k =
          let k = counter k in
          k.packets <- Checked.add k.packets packets;
          slots.(id) <- push k.incoming { stage_of; who = c; instance = i; dest }
        in
        to_ |> List.iteri (fun j dest ->
            let copy = n.first_copy.(Numbering.op n c i) + j in
            Option.iter (add Arrived dest (2 * copy)) (landing_counter o dest);
            Option.iter (add Fetched dest ((2 * copy) + 1)) (fetch_counter o))
    | Post _ | Read _ | Write _ | Clear _ | Drain | Compute -> ());
  awaited.latest_first |> List.iter (fun k ->
      let k = counter k in
      k.levels <- Array.make k.incoming.count min_int;
      List.iter (fun w -> w.gates <- Array.make k.incoming.count (-1)) k.pollers);
  let polled_by op =
    match n.table.program n.owner.(op) (Numbering.position n op) with
    | Wait (k, _, _) | Reset k -> counter k
    | Send _ | Post _ | Read _ | Write _ | Clear _ | Drain | Compute -> raise Not_found
  in
  for row = 0 to gates.rows - 1 do
    let j = slots.(gates.cell row 0) and op = gates.cell row 1 and rounds = gates.cell row 2 in
    let k = polled_by op in
    (waiter k n.owner.(op)).gates.(j) <- Numbering.instance_in n op (-rounds);
    k.levels.(j) <- Checked.max k.levels.(j) (tallies.(op) - (rounds * k.packets))
  done;
  let noted = Bytes.make (Array.length n.owner) '0' in
  for row = 0 to facts.rows - 1 do
    let op = facts.cell row 1 in
    if facts.cell row 3 = 0 && Bytes.get noted op = '0' then begin
      Bytes.set noted op '1';
      let k = polled_by op in
      if not (List.mem tallies.(op) k.tight_totals) then
        k.tight_totals <- tallies.(op) :: k.tight_totals
    end
  done;
  (slice awaited, (fun k -> counter_hints (counter k)), (fun k -> (counter k).slot), slots)

(* Buffers *)

type buffer = {
  mutable reading : readers list;
  mutable writing : (int * bool * (int * int) pile) list;
  mutable groups : buffer_hints option;
}

let buffer_hints buffer =
  match buffer.groups with
  | Some hints -> hints
  | None ->
      let group (their_label, their_plain, pile) = { their_label; their_plain; members = slice pile } in
      let hints = { read_groups = buffer.reading; write_groups = List.map group buffer.writing } in
      buffer.groups <- Some hints;
      hints

let buffers (n : Numbering.t) =
  let buffer = records n.table (fun () -> { reading = []; writing = []; groups = None }) in
  let store_slots = Array.make (Array.length n.owner) 0 in
  let copy_slots = Array.make (Array.length n.copy_op) 0 in
  let add_read c i o (b, lag) =
    let b = buffer b and read = (i, 2 * (n.table.step_at c i - lag)) in
    b.reading <-
      (match (targets o, b.reading) with
      | [], ({ copies = []; _ } as g) :: others when g.reader = c ->
          { g with reads = read :: g.reads } :: others
      | (_ :: _ as to_), ({ copies = []; _ } as g) :: others ->
          g :: { reader = c; copies = to_; reads = [ read ] } :: others
      | copies, others -> { reader = c; copies; reads = [ read ] } :: others)
  in
  let add_write c i o j b =
    let b = buffer b and l = label n.table c i and plain = is_plain o in
    let members =
      match List.find_opt (fun (l', plain', _) -> l' = l && plain' = plain) b.writing with
      | Some (_, _, members) -> members
      | None ->
          let members = pile () in
          b.writing <- (l, plain, members) :: b.writing;
          members
    in
    let slot = push members (c, i) and op = Numbering.op n c i in
    if is_store o then store_slots.(op) <- slot else copy_slots.(n.first_copy.(op) + j) <- slot
  in
  Numbering.each_op n.table (fun c i o ->
      Option.iter (add_read c i o) (read_by o);
      List.iteri (add_write c i o) (written o));
  let write_slot c i (dest, _) =
    let op = Numbering.op n c i in
    if is_store (n.table.program c i) then store_slots.(op) else copy_slots.(Numbering.copy n op dest)
  in
  ((fun b -> buffer_hints (buffer b)), write_slot)

(* FIFOs *)

let posts (n : Numbering.t) =
  let piles = Array.init n.table.clients (fun _ -> pile ()) and slots = Names.create 16 in
  Numbering.each_op n.table (fun c i -> function
    | Post (dest, _, _, _, _) -> Names.add slots (Numbering.op n c i) (push piles.(dest) (c, i))
    | Send _ | Wait _ | Read _ | Write _ | Clear _ | Reset _ | Drain | Compute -> ());
  let slices = Array.map slice piles in
  ((fun dest -> slices.(dest)), fun c i -> Names.find slots (Numbering.op n c i))

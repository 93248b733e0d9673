(* Cuts buffers into cells at the ends of all ranges, and sorts each cell's accesses into layers. *)

open Machine
open Certificate
open Ints
open Buffers
open Places

type t = {
  cuts_at : int * int -> cuts;
  layered : layer slice slice;
  slot : int -> int -> int -> int * int;
}

type buffer = { mutable ends : int list; mutable tree : cuts option }

(* [fresh] numbers a new cell. *)
let cut_buffers table fresh =
  let buffer = records table (fun () -> { ends = []; tree = None }) in
  let note x d =
    x.bytes |> Option.iter (fun (first, stop) ->
        let b = buffer (d, x.buffer) in
        b.ends <- (if first > 0 then first :: stop :: b.ends else stop :: b.ends))
  in
  Numbering.each_op table (fun _ _ o ->
      Option.iter (fun (x, _) -> note x o.holder) o.reads;
      Option.iter (fun (x, _) -> List.iter (note x) (receivers o)) o.writes);
  let rec balanced ends low high =
    if low = high then Cell (fresh ())
    else
      let middle = (low + high) / 2 in
      Cut (ends.(middle), balanced ends low middle, balanced ends (middle + 1) high)
  in
  fun place ->
    let b = buffer place in
    if Option.is_none b.tree then begin
      let ends = Array.of_list (List.sort_uniq Int.compare b.ends) in
      b.tree <- Some (balanced ends 0 (Array.length ends));
      b.ends <- []
    end;
    Option.get b.tree

(* A visit, moved by [round] rounds so that its time falls in round 0. *)
type entry = { number : int; round : int; phase : int; tick : int; usage : usage; event : event }

let entry table number v =
  let step, tick = v.time in
  let round = Checked.div step table.period in
  let event = if round = 0 then v.ending else Order.shift table (-round) v.ending in
  { number; round; phase = step - (round * table.period); tick; usage = v.purpose; event }

let by_time a b = if a.phase <> b.phase then Int.compare a.phase b.phase else Int.compare a.tick b.tick
let together a b = a.usage = b.usage && (a.usage <> Replacing || by_time a b = 0)

(* In the order of time, from where a layer begins: one may go on past the end of the round. *)
let in_turn table entries =
  Array.stable_sort by_time entries;
  let count = Array.length entries in
  let rec last_begins j =
    if j > 0 && together entries.(j - 1) entries.(0) then last_begins (j - 1) else j
  in
  let first = last_begins count in
  let earlier e =
    { e with round = e.round + 1; phase = e.phase - table.period; event = Order.shift table (-1) e.event }
  in
  if first = 0 || first = count then entries
  else Array.append (Array.map earlier (Array.sub entries first (count - first))) (Array.sub entries 0 first)

(* Adds an event to a layer's members, and says where. A client's own accesses make one member, and
   [own] has each client's latest. *)
let join own members e =
  let j = own.(e.who) in
  if e.stage_of <> Done then push members { earliest = e.instance; final = e }
  else if j < members.count && members.all.(j).final.stage_of = Done && members.all.(j).final.who = e.who
  then begin
    let { earliest; final } = members.all.(j) in
    let final = if final.instance < e.instance then e else final in
    members.all.(j) <- { earliest = Checked.min earliest e.instance; final };
    j
  end
  else begin
    own.(e.who) <- push members { earliest = e.instance; final = e };
    own.(e.who)
  end

let make (n : Numbering.t) =
  let table = n.table and cells = pile () in
  let cuts_at = cut_buffers table (fun () -> push cells []) in
  let first_visit = zeros (length n.owner) and total = ref 0 in
  Numbering.each_op table (fun c i _ ->
      first_visit.%(Numbering.op n c i) <- !total;
      visits table cuts_at c i |> List.iter (fun v ->
          cells.all.(v.cell) <- entry table !total v :: cells.all.(v.cell);
          incr total));
  let layer_slots = Array.make !total 0 and member_slots = zeros !total in
  let own = Array.make table.clients 0 in
  let layers_of cell =
    let entries = in_turn table (Array.of_list cells.all.(cell)) and layers = pile () in
    cells.all.(cell) <- [];
    let next = ref 0 in
    while !next < Array.length entries do
      let head = entries.(!next) and members = pile () in
      while !next < Array.length entries && together head entries.(!next) do
        let e = entries.(!next) in
        layer_slots.(e.number) <- layers.count;
        member_slots.%(e.number) <- join own members e.event;
        incr next
      done;
      add layers { opens_at = (head.phase, head.tick); use = head.usage; members = slice members }
    done;
    entries |> Array.iter (fun e ->
        layer_slots.(e.number) <- layer_slots.(e.number) + (e.round * layers.count));
    slice layers
  in
  let layered = slice { count = cells.count; all = Array.init cells.count layers_of } in
  let slot c i number =
    let visit = first_visit.%(Numbering.op n c i) + number in
    (layer_slots.(visit), member_slots.%(visit))
  in
  { cuts_at; layered; slot }

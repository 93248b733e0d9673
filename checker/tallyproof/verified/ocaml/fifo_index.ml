(* The posts to each FIFO, when their messages are outstanding, and what those can hold up. *)

open Machine
open Certificate
open Ints
open Places

let posts (n : Numbering.t) =
  let piles = Array.init n.table.clients (fun _ -> pile ()) and slots = Names.create 16 in
  Numbering.each_op n.table (fun c i o ->
      if is_post o then
        o.targets |> List.iter (fun d -> Names.add slots (Numbering.op n c i) (push piles.(d) (c, i))));
  let slices = Array.map slice piles in
  ((fun dest -> slices.(dest)), fun c i -> Names.find slots (Numbering.op n c i))

let windows (n : Numbering.t) routes (post_gates : Sections.section) =
  let all = Names.create 16 in
  for row = 0 to post_gates.rows - 1 do
    let copy = Sections.cell post_gates row 0 in
    let opens = Numbering.instance_in n (Sections.cell post_gates row 1) (-Sections.cell post_gates row 2) in
    Routes.earliest routes (Numbering.event n ((4 * copy) + 3)) n.copy_dest.%(copy)
    |> Option.iter (fun (closes, _) -> Names.replace all n.copy_op.%(copy) { opens; closes })
  done;
  fun c i -> Names.find_opt all (Numbering.op n c i)

let last_poll table =
  let distances c =
    let size = table.size c and since = ref 0 in
    let back i = since := (if (table.program c i).polls then 0 else !since + 1); !since in
    for i = 0 to size - 1 do ignore (back i) done;
    if !since = size then Array.make size 0 else Array.init size back
  in
  let all = Array.init table.clients (fun c -> lazy (distances c)) in
  fun c n -> if table.size c = 0 then n else n - (Lazy.force all.(c)).(Checked.modulo n (table.size c))

let jams table =
  let set () = records table (fun () -> ref false) in
  let pairs = set () and lanes = set () and counters = set () and flags = set () in
  let posting = Array.make table.clients false in
  let hints =
    { posting = (fun c -> posting.(c));
      posts_to = (fun c d -> posting.(c) && !(pairs (c, d)));
      lane_held = (fun c d -> !(lanes (c, d)));
      counter_held = (fun k -> !(counters k));
      flag_held = (fun f -> !(flags f)) }
  in
  let each_copy visit =
    if table.pressure = Pair then Numbering.each_op table (fun c _ o -> List.iter (visit c o) o.targets)
  in
  each_copy (fun c o d -> if is_post o then (posting.(c) <- true; pairs (c, d) := true));
  each_copy (fun c o d ->
      if o.is_ordered && (is_post o || Progress.exposed hints c o d) then lanes (c, d) := true);
  each_copy (fun c o d ->
      if Progress.exposed hints c o d then begin
        Option.iter (fun name -> counters (d, name) := true) o.counts;
        Option.iter (fun (name, _) -> flags (d, name) := true) o.stores
      end);
  hints

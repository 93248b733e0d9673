(* The two strands of a folded certificate, and its run. *)

open Machine
open Certificate
open Ints
open Strands

(* The positions of each client that the rest has, each with whether it is an anchor. *)
let rest_positions table (rest : Sections.section) =
  for row = 1 to rest.rows - 1 do
    if Sections.cell rest row 0 <= Sections.cell rest (row - 1) 0 then raise Not_found
  done;
  let row = ref 0 and first = ref 0 in
  Array.init table.clients (fun c ->
      let found = Places.pile () in
      while !row < rest.rows && Sections.cell rest !row 0 < !first + table.size c do
        Places.add found (Sections.cell rest !row 0 - !first, Sections.cell rest !row 1 = 1);
        incr row
      done;
      first := !first + table.size c;
      Places.contents found)

let strand table laps positions op_at kept_before =
  let programs = Array.mapi (fun c -> Array.mapi (op_at c)) positions in
  let receives = Array.make table.clients false in
  let note o = if is_post o then List.iter (fun d -> receives.(d) <- true) o.targets in
  Array.iter (Array.iter note) programs;
  let lengths = Array.map Array.length programs in
  { laps; steps = table.period / laps; kept_before;
    length_of = (fun c -> lengths.(c));
    op_at = (fun c i -> if lengths.(c) = 0 then coq_Compute else programs.(c).(i));
    step_in = (fun c i -> table.step_at c positions.(c).(i));
    receives = (fun c -> receives.(c)) }

(* For each position up to [size], how many before it are among those that [each] visits. *)
let counts_before size each =
  let before = zeros (size + 1) in
  each (fun i -> before.%(i + 1) <- 1);
  for i = 1 to size do before.%(i) <- before.%(i) + before.%(i - 1) done;
  before

(* A client's first position that polls, if a strand posts to it. *)
let poll_at table strands c =
  if List.exists (fun strand -> strand.receives c) strands then
    Loops.first_below (table.size c) (fun i -> if (table.program c i).polls then Some i else None)
  else None

let one_round table =
  let owners = lazy (Array.concat (List.init table.clients (fun c -> Array.make (table.size c) c))) in
  { items = Loops.sum_below table.clients table.size; item = (fun j -> (Lazy.force owners).(j)) }

let make table ({ turns; laps; rest; _ } : Sections.folding) =
  let laps = if laps.rows = 1 && Sections.cell laps 0 0 > 0 then Sections.cell laps 0 0 else raise Not_found in
  let listed = rest_positions table rest and rest_names = Places.Names.create 16 in
  let counting wanted =
    listed |> Array.mapi (fun c own ->
        if Array.length own = 0 then zeros 0
        else counts_before (table.size c) (fun visit -> Array.iter (fun (i, anchor) -> if wanted anchor then visit i) own))
  in
  let before counts c i = if length counts.(c) = 0 then 0 else counts.(c).%(i) in
  let kept = counting (fun _ -> true) and taken = counting not in
  let rest =
    let op_at c j i = if snd listed.(c).(j) then idle else table.program c i in
    strand table 1 (Array.map (Array.map fst) listed) op_at (fun c i -> before kept c i)
  in
  let first_lap c =
    let found = Places.pile () and wanted = (table.size c - before taken c (table.size c)) / laps in
    let i = ref 0 in
    while found.count < wanted do
      if before taken c (!i + 1) = before taken c !i then Places.add found !i;
      incr i
    done;
    Places.contents found
  in
  let core =
    let op_at c _ i = table.program c i in
    strand table laps (Array.init table.clients first_lap) op_at (fun c i -> i - before taken c i)
  in
  Numbering.each_op (table_of table rest) (fun _ _ o ->
      ignore (all_names (fun name -> Places.Names.replace rest_names name (); true) o));
  let is_rest = Bytes.make (Places.Names.fold (fun name () -> max (name + 1)) rest_names 0) '\000' in
  Places.Names.iter (fun name () -> Bytes.set is_rest name '\001') rest_names;
  let polls = Array.init table.clients (poll_at table [ core; rest ]) in
  { core; rest;
    in_core = (fun name -> name >= Bytes.length is_rest || Bytes.get is_rest name = '\000');
    origin =
      (fun c n ->
        let length = rest.length_of c in
        (Checked.div n length * table.size c) + fst listed.(c).(Checked.modulo n length));
    whole_run =
      { turns = { items = turns.rows; item = (fun j -> Sections.cell turns j 0) };
        one_round = one_round table;
        poll_at = (fun c -> polls.(c)) } }

(* The sections of a certificate, whose framing certificate.py has checked. *)

type section = { text : string; first : int; rows : int; columns : int; wide : bool }

let[@inline] cell { text; first; columns; wide; _ } row column =
  let at = (row * columns) + column in
  if wide then Int64.to_int (String.get_int64_le text (first + (8 * at)))
  else Int32.to_int (String.get_int32_le text (first + (4 * at)))

type t = {
  order : section;
  gates : section;
  post_gates : section;
  facts : section;
  hubs : section;
  awaits : section;  (* format 1 ends before it *)
  paces : section;  (* format 2 before this *)
  folding : folding option;  (* and format 3 before this *)
}

and folding = {
  turns : section;
  laps : section;
  rest : section;
  of_rest : t;
}

let parse text : t =
  let wide at = Int64.to_int (String.get_int64_le text at) in
  let offset = ref 0 in
  let section columns =
    let rows = wide !offset and width = wide (!offset + 8) and first = !offset + 16 in
    offset := first + (rows * columns * width);
    { text; first; rows; columns; wide = width = 8 }
  in
  let none = { text = ""; first = 0; rows = 0; columns = 0; wide = false } in
  let graph () =
    let order = section 1 in
    let gates = section 3 in
    let post_gates = section 3 in
    let facts = section 6 in
    { order; gates; post_gates; facts; hubs = section 1; awaits = none; paces = none; folding = None }
  in
  let more () = !offset < String.length text in
  let first = graph () in
  let awaits = if more () then section 4 else none in
  let paces = if more () then section 1 else none in
  let folding () =
    let turns = section 1 in
    let laps = section 1 in
    let rest = section 2 in
    { turns; laps; rest; of_rest = graph () }
  in
  { first with awaits; paces; folding = (if more () then Some (folding ()) else None) }

(* The sections of a certificate, whose framing certificate.py has checked. *)

type section = { rows : int; cell : int -> int -> int }

type t = {
  order : section;
  gates : section;
  post_gates : section;
  facts : section;
  hubs : section;
  awaits : section;  (* format 1 ends before it *)
  paces : section;  (* and format 2 before this *)
}

let parse text : t =
  let wide at = Int64.to_int (String.get_int64_le text at) in
  let offset = ref 0 in
  let section columns =
    let rows = wide !offset and width = wide (!offset + 8) and first = !offset + 16 in
    offset := first + (rows * columns * width);
    let cell row column =
      let at = first + (((row * columns) + column) * width) in
      if width = 8 then wide at else Int32.to_int (String.get_int32_le text at)
    in
    { rows; cell }
  in
  let order = section 1 in
  let gates = section 3 in
  let post_gates = section 3 in
  let facts = section 6 in
  let hubs = section 1 in
  let if_there columns = if !offset < String.length text then section columns else { hubs with rows = 0 } in
  let awaits = if_there 4 in
  let paces = if_there 1 in
  { order; gates; post_gates; facts; hubs; awaits; paces }

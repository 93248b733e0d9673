(* Trusted: the quick way through a trace's text.

   It takes only lines that are plainly events. reader.py decides what any other line means, so
   the format has one definition and one set of error messages. *)

exception Not_plain

(* What a line says. A number that it does not give is [absent]. *)
type line = {
  mutable event : string;
  mutable client : int;
  mutable step : int;
  mutable op : int;
  mutable target : int;
  mutable count : int;
}

let absent = -1
let null = -2  (* a target that is given as none, until the line is read *)
let largest = 1 lsl 53

(* Every line of the text ends in a newline, which only [blank] and [read] move past. *)
type cursor = { text : bytes; mutable at : int }

let[@inline] ( .%[] ) text at = Bytes.get text at

let rec skip_blanks text at =
  match text.%[at] with ' ' | '\t' | '\r' -> skip_blanks text (at + 1) | _ -> at

let[@inline] take cursor wanted =
  let { text; at } = cursor in
  if text.%[at] = wanted then (cursor.at <- at + 1; true)
  else
    let at = skip_blanks text at in
    text.%[at] = wanted && (cursor.at <- at + 1; true)

let[@inline] expect cursor wanted = if not (take cursor wanted) then raise Not_plain

let rec closing_quote text at =
  match text.%[at] with
  | '"' -> at
  | '\n' -> raise Not_plain
  | '\\' when text.%[at + 1] <> '\n' -> closing_quote text (at + 2)
  | _ -> closing_quote text (at + 1)

(* A string, with its escapes left as they are. *)
let word cursor =
  expect cursor '"';
  let first = cursor.at in
  cursor.at <- closing_quote cursor.text first + 1;
  Bytes.sub_string cursor.text first (cursor.at - 1 - first)

let rec digits cursor value =
  match cursor.text.%[cursor.at] with
  | '0' .. '9' as digit when value <> 0 && value <= largest ->
      cursor.at <- cursor.at + 1;
      digits cursor ((10 * Checked.max value 0) + Char.code digit - Char.code '0')
  | _ -> if value = absent || value > largest then raise Not_plain else value

let number cursor =
  cursor.at <- skip_blanks cursor.text cursor.at;
  digits cursor absent

let take_null cursor =
  take cursor 'n'
  && (String.iter (fun letter ->
          if cursor.text.%[cursor.at] = letter then cursor.at <- cursor.at + 1 else raise Not_plain) "ull";
      true)

(* The clients' numbers, by the ways in which JSON spells their names. *)
module Names = Hashtbl.Make (struct
  type t = string
  let equal = String.equal
  let hash = Hashtbl.hash
end)

let client names cursor = try Names.find names (word cursor) with Not_found -> raise Not_plain

(* A key of up to seven bytes as one number, which is quicker to make and compare than a string. *)
let rec packed cursor text at so_far =
  match text.%[at] with
  | '"' -> cursor.at <- at + 1; so_far
  | byte when byte <> '\n' && so_far < 1 lsl 56 -> packed cursor text (at + 1) ((so_far lsl 8) + Char.code byte)
  | _ -> raise Not_plain

let key cursor = expect cursor '"'; packed cursor cursor.text cursor.at 1

let event_key, client_key, step_key, op_key, to_key, count_key =
  let key name = key { text = Bytes.of_string ("\"" ^ name ^ "\""); at = 0 } in
  (key "event", key "client", key "step", key "op", key "to", key "count")

let rec members names cursor line =
  let key = key cursor in
  expect cursor ':';
  if key = event_key && String.length line.event = 0 then (
    line.event <- word cursor;
    if String.length line.event = 0 || String.contains line.event '\\' then raise Not_plain)
  else if key = client_key && line.client = absent then line.client <- client names cursor
  else if key = step_key && line.step = absent then line.step <- number cursor
  else if key = op_key && line.op = absent then line.op <- number cursor
  else if key = to_key && line.target = absent then
    line.target <- (if take_null cursor then null else client names cursor)
  else if key = count_key && line.count = absent then line.count <- number cursor
  else raise Not_plain;
  if take cursor ',' then members names cursor line

let blank cursor = take cursor '\n'

let read names cursor =
  expect cursor '{';
  let line =
    { event = ""; client = absent; step = absent; op = absent; target = absent; count = absent }
  in
  members names cursor line;
  expect cursor '}';
  expect cursor '\n';
  if line.client = absent || line.step = absent || line.op = absent then raise Not_plain;
  if line.target = null then line.target <- absent;
  line

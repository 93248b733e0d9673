(* Trusted: gives the verified validator each event of a trace, in order, until it refuses one.

   The arguments are the table's file, a file with a line "NUMBER SPELLING" for each spelling of a
   client, and the kinds of operation. Each request is a length on a line, and so many bytes of
   whole lines; a length of 0 asks for the state. Each reply is a line of JSON, and the first, which
   needs no request, is about the start. After a refusal the program ends. *)

open Outcome

let read_names path =
  let names = Trace_line.Names.create 4096 in
  String.split_on_char '\n' (Table_file.contents path) |> List.iter (fun line ->
      let space = String.index line ' ' in
      let spelling = String.sub line (space + 1) (String.length line - space - 1) in
      Trace_line.Names.replace names spelling (int_of_string (String.sub line 0 space)));
  names

(* What was accepted of a request: bytes, lines, events, and the line of the last event. *)
type taken = { mutable bytes : int; mutable lines : int; mutable events : int; mutable last : int }

let nothing () = { bytes = 0; lines = 0; events = 0; last = 0 }

let reply { bytes; lines; events; last } refusal =
  Printf.printf {|{"size":%d,"lines":%d,"events":%d,"last":%d,"refusal":%s}|} bytes lines events last refusal;
  print_newline ()

let refuse taken refusal = reply taken refusal; exit 0
let too_large = Trace_replies.because "too-large" []

(* The tracker after the lines up to the first that is not plainly an event. *)
let rec scan names (events : Trace_event.t) (cursor : Trace_line.cursor) length taken tracker =
  taken.bytes <- cursor.at;
  if cursor.at = length then tracker
  else if Trace_line.blank cursor then (
    taken.lines <- taken.lines + 1;
    scan names events cursor length taken tracker)
  else
    match Validate.feed events.table tracker (Trace_event.of_line events (Trace_line.read names cursor)) with
    | Fine tracker ->
        taken.lines <- taken.lines + 1;
        taken.events <- taken.events + 1;
        taken.last <- taken.lines;
        scan names events cursor length taken tracker
    | Refused why -> refuse taken (Trace_replies.refusal events why)
    | exception Trace_line.Not_plain -> tracker
    | exception Trace_event.No_operation -> refuse taken (Trace_replies.because "no-operation" [])
    | exception Trace_event.No_action -> refuse taken (Trace_replies.because "no-action" [])
    | exception Checked.Overflow -> refuse taken too_large

let rec serve names events text (tracker : Validate.tracker) =
  match int_of_string (input_line stdin) with
  | exception End_of_file -> ()
  | 0 -> Trace_replies.print_state events tracker.controls; print_newline ()
  | length ->
      let taken = nothing () in
      let text = if length <= Bytes.length text then text else Bytes.create (2 * length) in
      really_input stdin text 0 length;
      assert (Bytes.get text (length - 1) = '\n');
      let tracker = scan names events { text; at = 0 } length taken tracker in
      reply taken "null";
      serve names events text tracker

let () =
  (* The ledgers are most of the heap, and marking them often would be a fifth of the work. *)
  Gc.set { (Gc.get ()) with space_overhead = 400; minor_heap_size = 1 lsl 20 };
  let table, kind = Table_file.read_with_kinds Sys.argv.(1) in
  let events = Trace_event.make table (fun c i -> Sys.argv.(3 + kind c i)) in
  match Validate.first_tracker table with
  | Fine tracker -> reply (nothing ()) "null"; serve (read_names Sys.argv.(2)) events Bytes.empty tracker
  | Refused why -> refuse (nothing ()) (Trace_replies.refusal events why)
  | exception Checked.Overflow -> refuse (nothing ()) too_large

(* Trusted: reads the numbers that encode.py writes, in the same order. Operations are
   numbered as in table/kinds.py. *)

open Machine

let contents path =
  let channel = open_in_bin path in
  let text = really_input_string channel (in_channel_length channel) in
  close_in channel;
  text

let read path : table =
  let text = contents path and offset = ref 0 in
  let number () =
    offset := !offset + 8;
    Int64.to_int (String.get_int64_ne text (!offset - 8))
  in
  let flag () = number () = 1 in
  let optional () = match number () with -1 -> None | name -> Some name in
  let several read = Array.init (number ()) (fun _ -> read ()) in
  let pair () = let first = number () in (first, number ()) in
  let fetch () =
    let from, source = pair () in
    let fetch_lag = number () in
    { from; source; fetch_lag; coq_done = optional () }
  in
  let op () =
    match number () with
    | 0 ->
        let to_ = Array.to_list (several number) in
        let buffer = optional () in
        let counter = optional () in
        let packets = number () in
        let ordered = flag () in
        let accumulate = flag () in
        let drain = flag () in
        let payload = if flag () then Some (fetch ()) else None in
        Send (to_, buffer, counter, packets, ordered, accumulate, payload, drain)
    | 1 ->
        let to_, buffer = pair () in
        let max = number () in
        let ordered = flag () in
        Post (to_, buffer, max, ordered, flag ())
    | 2 -> let counter = pair () in let count = number () in Wait (counter, count, flag ())
    | 3 -> let buffer = pair () in Read (buffer, number ())
    | 4 -> let buffer = pair () in Write (buffer, flag ())
    | 5 -> let buffer = pair () in Clear (buffer, number ())
    | 6 -> Reset (pair ())
    | 7 -> Drain
    | 8 -> Compute
    | kind -> failwith ("unknown operation " ^ string_of_int kind)
  in
  let period, capacity = pair () in
  let pressure = if flag () then Pair else Network in
  let starts = Hashtbl.create 16 in
  let client c =
    let depth = number () in
    Array.iter (fun (name, value) -> Hashtbl.replace starts (c, name) value) (several pair);
    let distinct = several op in
    let steps = several (fun () -> several (fun () -> distinct.(number ()))) in
    let labels = Array.mapi (fun step ops -> Array.make (Array.length ops) step) steps in
    (depth, Array.concat (Array.to_list steps), Array.concat (Array.to_list labels))
  in
  let all = Array.init (number ()) client in
  assert (!offset = String.length text);
  let depths = Array.map (fun (depth, _, _) -> depth) all in
  let programs = Array.map (fun (_, program, _) -> program) all in
  let labels = Array.map (fun (_, _, labels) -> labels) all in
  let sizes = Array.map Array.length programs in
  { clients = Array.length all; period; capacity; pressure;
    size = (fun c -> sizes.(c));
    program = (fun c i -> if sizes.(c) = 0 then Compute else programs.(c).(i));
    step_at = (fun c i -> labels.(c).(i));
    depth = (fun c -> depths.(c));
    start = (fun k -> Option.value (Hashtbl.find_opt starts k) ~default:0) }

(* Trusted: reads the numbers that encode.py writes, in the same order. Operations are
   numbered as in table/kinds.py. *)

open Machine

let contents path =
  let channel = open_in_bin path in
  let text = really_input_string channel (in_channel_length channel) in
  close_in channel;
  text

(* The table, and the kind of each client's operation at each position. *)
let read_with_kinds path : table * (int -> int -> int) =
  let text = contents path and offset = ref 0 in
  let number () =
    offset := !offset + 8;
    Int64.to_int (String.get_int64_ne text (!offset - 8))
  in
  let yes () = number () = 1 in
  let optional read = if yes () then Some (read ()) else None in
  let several read = Array.init (number ()) (fun _ -> read ()) in
  let both read_first read_second () = let first = read_first () in (first, read_second ()) in
  let pair = both number number in
  let access () =
    let buffer, version = pair () in
    { buffer; version; bytes = optional pair }
  in
  let located = both number access in
  let op = function
    | 0 ->
        let to_ = Array.to_list (several number) in
        let packets, from = pair () in
        let ordered = yes () in
        let fence = yes () in
        let drain = yes () in
        let accumulate = yes () in
        let written = optional access in
        let source = optional (both access number) in
        let counter = optional number in
        let done_ = optional number in
        let flag = optional pair in
        coq_Send to_ packets ordered fence drain written accumulate counter flag from source done_
    | 1 ->
        let to_, written = located () in
        let max = number () in
        let ordered = yes () in
        coq_Post to_ max ordered (yes ()) written
    | 2 -> let counter = pair () in let count = number () in coq_Wait counter count (yes ())
    | 3 -> let at, x = located () in coq_Read at x (number ())
    | 4 -> let at, x = located () in coq_Write at x (yes ())
    | 5 -> let at, x = located () in coq_Clear at x (number ())
    | 6 -> coq_Reset (pair ())
    | 7 -> coq_Drain
    | 8 -> coq_Compute
    | 9 -> let at, flag = pair () in coq_Store at flag (number ())
    | 10 ->
        let flag = pair () in
        let value = number () in
        let how = if yes () then Equal else AtLeast in
        coq_Await flag how value (yes ())
    | 11 -> coq_Quiet (yes ())
    | kind -> failwith ("unknown operation " ^ string_of_int kind)
  in
  let period, widest = pair () in
  let pressure = if yes () then Pair else Network in
  (* A client's starts, limits, flags' starts and flags' strides, each by name. *)
  let declared = Array.init 4 (fun _ -> Hashtbl.create 16) in
  let lookup which default k =
    if Hashtbl.length declared.(which) = 0 then default
    else Option.value (Hashtbl.find_opt declared.(which) k) ~default
  in
  let client c =
    let depth = number () in
    declared |> Array.iter (fun values ->
        Array.iter (fun (name, value) -> Hashtbl.replace values (c, name) value) (several pair));
    let distinct = several (fun () -> let kind = number () in (Char.chr kind, op kind)) in
    let steps = several (fun () -> several (fun () -> distinct.(number ()))) in
    let labels = Array.mapi (fun step ops -> Array.make (Array.length ops) step) steps in
    let ops = Array.concat (Array.to_list steps) in
    let kinds = String.init (Array.length ops) (fun i -> fst ops.(i)) in
    (depth, Array.map snd ops, Array.concat (Array.to_list labels), kinds)
  in
  let all = Array.init (number ()) client in
  assert (!offset = String.length text);
  let depths = Array.map (fun (depth, _, _, _) -> depth) all in
  let programs = Array.map (fun (_, program, _, _) -> program) all in
  let labels = Array.map (fun (_, _, labels, _) -> labels) all in
  let kinds = Array.map (fun (_, _, _, kinds) -> kinds) all in
  let sizes = Array.map Array.length programs in
  { clients = Array.length all; period; pressure;
    size = (fun c -> sizes.(c));
    program = (fun c i -> if sizes.(c) = 0 then coq_Compute else programs.(c).(i));
    step_at = (fun c i -> labels.(c).(i));
    depth = (fun c -> depths.(c));
    start = lookup 0 0; capacity = lookup 1 widest; flag_start = lookup 2 0; flag_stride = lookup 3 0 },
  fun c i -> Char.code kinds.(c).[i]

let read path = fst (read_with_kinds path)

(* Runs the step function that is extracted from proofs/Machine.v.

     search TABLE STATES    prints the first violations that it finds, "safe" or "bounded"
     walk TABLE SEED STEPS  prints, for each state of a random walk, all that can happen there
     serve TABLE            prints states and their successors, as they are asked for
     arithmetic A B ...     prints what checked.ml makes of each pair *)

open Machine

let kind_name = function
  | PrematureRead -> "premature-read"
  | Overwrite -> "overwrite"
  | StaleWrite -> "stale-write"
  | LostCount -> "lost-count"
  | CounterOverflow -> "counter-overflow"
  | Deadlock -> "deadlock"

let each n f = List.concat_map f (range n)
let each_active t f = each t.clients (fun c -> if active t c then f c else [])

let unlanded t s c =
  each (s.pc c + 1) (fun n ->
      (op_of t c n).targets
      |> List.filter_map (fun d -> if landed t s c n d < s.sent c n then Some (n, d) else None))

(* The same state with each function remembering its answers, so that long runs stay quick. *)
let remembered s =
  let memo f =
    let known = Hashtbl.create 1 in
    fun x ->
      try Hashtbl.find known x with Not_found -> let y = f x in Hashtbl.add known x y; y
  in
  let memo2 f = let g = memo (fun (a, b) -> f a b) in fun a b -> g (a, b) in
  let memo3 f = let g = memo (fun (a, b, c) -> f a b c) in fun a b c -> g (a, b, c) in
  { s with sent = memo2 s.sent; arrived = memo3 s.arrived; unwaited = memo2 s.unwaited;
           flag_value = memo s.flag_value }

let successors t s =
  each_active t (fun c ->
      let choices = each (Order.max_of (op_of t c (s.pc c)) + 2) (fun m -> [ Choose (c, m) ]) in
      let moves (n, d) = [ Fetch (c, n, d); Arrive (c, n, d) ] in
      [ Execute c; Inject c; Pop c ] @ choices @ List.concat_map moves (unlanded t s c))
  |> List.filter_map (fun a -> Option.map (fun after -> (a, after)) (step t s a))

let overflows t s = Explore.shows t s (Pop 0) CounterOverflow

let commits t s (a, after) =
  let resets = match a with
    | Execute c -> Explore.loses_counts t s c
    | Choose _ | Inject _ | Fetch _ | Arrive _ | Pop _ -> false
  in
  List.filter (Explore.shows t s a) [ PrematureRead; Overwrite; StaleWrite ]
  @ (if resets && Explore.shows t s a LostCount then [ LostCount ] else [])
  @ if overflows t after then [ CounterOverflow ] else []

(* The awaited flags. If there are any, rounds matter too, counted from the slowest client's. *)
let flag_values t s =
  let awaited = each_active t (fun c -> each (t.size c) (fun i ->
      Option.to_list (Option.map (fun ((f, _), _) -> f) (Flags.await_of (t.program c i)))))
  in
  let base = List.fold_left min max_int (each_active t (fun c -> [ s.pc c / t.size c ])) in
  let rounds c =
    let storing = List.filter (fun n -> (op_of t c n).stores <> None) (List.map fst (unlanded t s c)) in
    [ List.map (fun n -> (n / t.size c) - base) (s.pc c :: storing) ]
  in
  List.map (fun f -> s.flag_value f - (base * t.flag_stride f)) awaited
  :: (if List.exists (fun f -> t.flag_stride f > 0) awaited then each_active t rounds else [])

(* All that decides which actions are enabled, now and later. Steps are no part of it. *)
let control t s =
  flag_values t s @ each_active t (fun c ->
      let position n = n mod t.size c and pc = s.pc c in
      let counts = each (t.size c) (fun i ->
          Option.to_list (Option.map (s.unwaited c) (Counters.marked (t.program c i))))
      in
      let packets (n, d) =
        [ position n; d; Bool.to_int (n = pc); s.sent c n - loaded t s c n d;
          s.sent c n - s.arrived c n d ]
      in
      [ [ position pc; s.chosen c pc; s.sent c pc ]; counts;
        List.concat_map packets (unlanded t s c);
        List.concat_map (fun (sender, n) -> [ sender; n mod t.size sender ]) (s.fifo c) ])

(* What decides violations as well: rounds, counted from the oldest that can still matter. *)
let history t s =
  let lags = each_active t (fun c -> each (t.size c) (fun i ->
      match (t.program c i).reads with Some (_, lag) -> [ lag ] | None -> []))
  in
  let carrying c =
    let has_data n = let o = op_of t c n in o.writes <> None || fetches o in
    s.pc c :: List.filter has_data (List.map fst (unlanded t s c))
  in
  let rounds = each_active t (fun c -> List.map (fun n -> n / t.size c) (carrying c)) in
  let base = max 0 (List.fold_left min max_int rounds - List.fold_left max 0 lags) in
  each_active t (fun c ->
      let first = base * t.size c in
      let posted i =
        if is_post (op_of t c i) then s.sent c (first + i)
          :: List.map (s.popped c (first + i)) (op_of t c i).targets else []
      in
      [ List.map (fun n -> n - first) (carrying c); each (s.pc c - first + 1) posted;
        List.map (fun (sender, n) -> n - (base * t.size sender)) (s.fifo c) ])

let max_rounds = 12

(* Breadth first. [visit] gets a state's number, the state, and its numbered successors. Returns
   the number of states, and those that the limits left unexplored. *)
let traverse t key limit visit =
  let numbers = Hashtbl.create 1024 and frontier = Queue.create () in
  let number s =
    let key = Marshal.to_string (key s) [ No_sharing ] in
    if not (Hashtbl.mem numbers key) then begin
      Queue.add (Hashtbl.length numbers, s) frontier;
      Hashtbl.add numbers key (Hashtbl.length numbers)
    end;
    Hashtbl.find numbers key
  in
  let too_far = ref [] in
  ignore (number (initial t));
  while (not (Queue.is_empty frontier)) && Hashtbl.length numbers < limit do
    let here, s = Queue.pop frontier in
    let s = remembered s in
    if List.exists (fun c -> s.pc c > max_rounds * t.size c) (range t.clients) then
      too_far := here :: !too_far
    else visit here s (List.map (fun move -> (move, number (snd move))) (successors t s))
  done;
  (Hashtbl.length numbers, Queue.fold (fun left (n, _) -> n :: left) !too_far frontier)

exception Found of kind list

(* A state from which no path leads to an operation of some client, or to an unexplored state. *)
let find_deadlock t limit =
  let sources = Hashtbl.create 1024 and completing = Array.make t.clients [] in
  let states, unexplored =
    traverse t (control t) limit (fun here s ->
        List.iter (fun ((_, after), there) ->
            Hashtbl.add sources there here;
            range t.clients |> List.iter (fun c ->
                if after.pc c > s.pc c then completing.(c) <- here :: completing.(c))))
  in
  each_active t (fun c -> [ c ]) |> List.iter (fun c ->
      let live = Array.make states false in
      let rec mark = function
        | [] -> ()
        | n :: rest when live.(n) -> mark rest
        | n :: rest -> live.(n) <- true; mark (Hashtbl.find_all sources n @ rest)
      in
      mark (List.rev_append completing.(c) unexplored);
      if Array.mem false live then raise (Found [ Deadlock ]));
  unexplored = []

let search t limit =
  try
    if overflows t (initial t) then raise (Found [ CounterOverflow ]);
    let _, unexplored =
      traverse t (fun s -> control t s @ history t s) limit (fun _ s ->
          List.iter (fun (move, _) ->
              match commits t s move with [] -> () | kinds -> raise (Found kinds)))
    in
    if find_deadlock t limit && unexplored = [] then "safe" else "bounded"
  with Found kinds -> String.concat " " (List.map kind_name kinds)

(* As "action client instance number kinds...", where the number is a destination or a choice. *)
let describe t s ((a, _) as move) =
  let name, c, n, number =
    match a with
    | Execute c -> ("execute", c, s.pc c, 0)
    | Inject c -> ("inject", c, s.pc c, 0)
    | Choose (c, m) -> ("choose", c, s.pc c, m)
    | Fetch (c, n, d) -> ("fetch", c, n, d)
    | Arrive (c, n, d) -> ("arrive", c, n, d)
    | Pop d -> let c, n = List.hd (s.fifo d) in ("pop", c, n, d)
  in
  Printf.sprintf "%s %d %d %d" name c n number :: List.map kind_name (commits t s move)
  |> String.concat " "

(* The move that is taken comes first on each line. A walk goes round violations while it can. *)
let rec walk t lateness s steps =
  let safe, unsafe = List.partition (fun move -> commits t s move = []) (successors t s) in
  let shuffled = List.map (fun move -> (lateness (fst move) + Random.int 4, move)) safe in
  let safe = List.map snd (List.sort (fun (a, _) (b, _) -> Int.compare a b) shuffled) in
  print_endline (String.concat "," (List.map (describe t s) (safe @ unsafe)));
  match safe with (_, after) :: _ when steps > 1 -> walk t lateness after (steps - 1) | _ -> ()

(* Each seed makes some clients and some senders' packets slow, as races need. *)
let lateness seed = function
  | Execute c | Inject c | Choose (c, _) | Pop c -> Hashtbl.hash (seed, c) mod 8
  | Fetch (c, _, d) | Arrive (c, _, d) -> Hashtbl.hash (seed, c, d) mod 8

(* A state as a JSON list of facts, each a word and numbers. *)
let facts t s =
  let fact word numbers =
    Printf.sprintf "[%S,%s]" word (String.concat "," (List.map string_of_int numbers))
  in
  let of_instance c n =
    let o = op_of t c n in
    let nonzero word count key = if count = 0 then [] else [ fact word (count :: key) ] in
    receivers o |> List.concat_map (fun d ->
        nonzero "unfetched" (s.sent c n - loaded t s c n d) [ c; n; d ]
        @ nonzero "ready" (loaded t s c n d - s.arrived c n d) [ c; n; d ]
        @ match o.writes with
          | Some ((x, _) as w) when some_landed t s c n d ->
              let step, version = label t c n w in
              let bytes = match x.bytes with Some (first, stop) -> [ first; stop ] | None -> [] in
              [ fact "landed" ([ Bool.to_int (is_plain w); step; version; d; x.buffer ] @ bytes) ]
          | Some _ | None -> [])
  in
  let of_op c i =
    let o = t.program c i in
    let backlog ((d, k) as counter) = fact "backlog" [ s.unwaited c counter; c; d; k ] in
    let flags (f, _) = List.map (fun d -> fact "flag" [ s.flag_value (d, f); d; f ]) (receivers o) in
    List.map backlog (Option.to_list (Counters.marked o))
    @ List.concat_map flags (Option.to_list o.stores)
  in
  let of_client c =
    let n = s.pc c in
    let begun = is_post (op_of t c n) || s.sent c n > 0 in
    fact "at" [ c; n; (if begun then quota t s c n - s.sent c n else 0) ]
    :: each (n + 1) (of_instance c) @ each (t.size c) (of_op c)
  in
  let queued d = List.map (fun (c, n) -> fact "queued" [ c; n; d ]) (s.fifo d) in
  "[" ^ String.concat "," (each_active t of_client @ each t.clients queued) ^ "]"

(* Numbers each state that it prints, from 0. Given a number, it prints a line for each move from
   that state, with the state that follows, and then an empty line. *)
let serve t =
  let states = Hashtbl.create 1024 in
  let print move s =
    Hashtbl.add states (Hashtbl.length states) s;
    Printf.printf "%s:%s\n" move (facts t s)
  in
  print (if overflows t (initial t) then kind_name CounterOverflow else "") (initial t);
  try
    while true do
      print_newline ();
      let s = remembered (Hashtbl.find states (read_int ())) in
      List.iter (fun move -> print (describe t s move) (snd move)) (successors t s)
    done
  with End_of_file -> ()

let rec arithmetic = function
  | a :: b :: rest ->
      Checked.[ add; sub; mul; div; modulo ] |> List.iter (fun f ->
          print_endline (try string_of_int (f a b) with Checked.Overflow -> "overflow"));
      arithmetic rest
  | _ -> ()

let () =
  match List.tl (Array.to_list Sys.argv) with
  | [ "search"; path; limit ] -> print_endline (search (Table_file.read path) (int_of_string limit))
  | [ "walk"; path; seed; steps ] ->
      let t = Table_file.read path in
      Random.init (int_of_string seed);
      if overflows t (initial t) then print_endline "overflow"
      else walk t (lateness seed) (initial t) (int_of_string steps)
  | [ "serve"; path ] -> serve (Table_file.read path)
  | "arithmetic" :: numbers -> arithmetic (List.map int_of_string numbers)
  | _ -> exit 2

(* Extracted from Machine.v by make -C proofs extract. Do not edit. *)

(** val same : (int * int) -> (int * int) -> bool **)

let same a b =
  (&&) (Checked.eqb (fst a) (fst b)) (Checked.eqb (snd a) (snd b))

(** val range : int -> int list **)

let range n =
  List.map (Checked.max 0)
    ((fun first n -> List.init n (Checked.add first)) 0 ((Checked.max 0) n))

type access = { buffer : int; bytes : (int * int) option; version : int }

(** val buffer : access -> int **)

let buffer a =
  a.buffer

(** val bytes : access -> (int * int) option **)

let bytes a =
  a.bytes

(** val version : access -> int **)

let version a =
  a.version

type sort =
| Plain
| Accumulating
| Zeros of int

(** val sort_rect : 'a1 -> 'a1 -> (int -> 'a1) -> sort -> 'a1 **)

let sort_rect f f0 f1 = function
| Plain -> f
| Accumulating -> f0
| Zeros lag -> f1 lag

(** val sort_rec : 'a1 -> 'a1 -> (int -> 'a1) -> sort -> 'a1 **)

let sort_rec f f0 f1 = function
| Plain -> f
| Accumulating -> f0
| Zeros lag -> f1 lag

type test =
| Equal
| AtLeast

(** val test_rect : 'a1 -> 'a1 -> test -> 'a1 **)

let test_rect f f0 = function
| Equal -> f
| AtLeast -> f0

(** val test_rec : 'a1 -> 'a1 -> test -> 'a1 **)

let test_rec f f0 = function
| Equal -> f
| AtLeast -> f0

type condition =
| AtOnce
| Waits of (int * int) * int
| Resets of (int * int)
| Drains
| Awaits of (int * int) * test * int
| Quiets

(** val condition_rect :
    'a1 -> ((int * int) -> int -> 'a1) -> ((int * int) -> 'a1) -> 'a1 ->
    ((int * int) -> test -> int -> 'a1) -> 'a1 -> condition -> 'a1 **)

let condition_rect f f0 f1 f2 f3 f4 = function
| AtOnce -> f
| Waits (counter, count) -> f0 counter count
| Resets counter -> f1 counter
| Drains -> f2
| Awaits (flag, how, value) -> f3 flag how value
| Quiets -> f4

(** val condition_rec :
    'a1 -> ((int * int) -> int -> 'a1) -> ((int * int) -> 'a1) -> 'a1 ->
    ((int * int) -> test -> int -> 'a1) -> 'a1 -> condition -> 'a1 **)

let condition_rec f f0 f1 f2 f3 f4 = function
| AtOnce -> f
| Waits (counter, count) -> f0 counter count
| Resets counter -> f1 counter
| Drains -> f2
| Awaits (flag, how, value) -> f3 flag how value
| Quiets -> f4

type course =
| Packets of int
| Messages of int
| Local of condition

(** val course_rect :
    (int -> 'a1) -> (int -> 'a1) -> (condition -> 'a1) -> course -> 'a1 **)

let course_rect f f0 f1 = function
| Packets packets -> f packets
| Messages max -> f0 max
| Local needs -> f1 needs

(** val course_rec :
    (int -> 'a1) -> (int -> 'a1) -> (condition -> 'a1) -> course -> 'a1 **)

let course_rec f f0 f1 = function
| Packets packets -> f packets
| Messages max -> f0 max
| Local needs -> f1 needs

type op = { does : course; polls : bool; holder : int; targets : int list;
            is_ordered : bool; is_fenced : bool;
            reads : (access * int) option; writes : (access * sort) option;
            stores : (int * int) option; counts : int option;
            counts_fetch : int option }

(** val does : op -> course **)

let does o =
  o.does

(** val polls : op -> bool **)

let polls o =
  o.polls

(** val holder : op -> int **)

let holder o =
  o.holder

(** val targets : op -> int list **)

let targets o =
  o.targets

(** val is_ordered : op -> bool **)

let is_ordered o =
  o.is_ordered

(** val is_fenced : op -> bool **)

let is_fenced o =
  o.is_fenced

(** val reads : op -> (access * int) option **)

let reads o =
  o.reads

(** val writes : op -> (access * sort) option **)

let writes o =
  o.writes

(** val stores : op -> (int * int) option **)

let stores o =
  o.stores

(** val counts : op -> int option **)

let counts o =
  o.counts

(** val counts_fetch : op -> int option **)

let counts_fetch o =
  o.counts_fetch

(** val adding : bool -> sort **)

let adding = function
| true -> Accumulating
| false -> Plain

(** val coq_Send :
    int list -> int -> bool -> bool -> bool -> access option -> bool -> int
    option -> (int * int) option -> int -> (access * int) option -> int
    option -> op **)

let coq_Send to0 packets ordered fence drain x accumulate counter flag from source done0 =
  { does = (Packets packets); polls = drain; holder = from; targets = to0;
    is_ordered = ordered; is_fenced = fence; reads = source; writes =
    (match x with
     | Some x0 -> Some (x0, (adding accumulate))
     | None -> None); stores = flag; counts = counter; counts_fetch = done0 }

(** val coq_Post : int -> int -> bool -> bool -> access -> op **)

let coq_Post to0 max ordered drain x =
  { does = (Messages max); polls = drain; holder = to0; targets =
    (to0 :: []); is_ordered = ordered; is_fenced = false; reads = None;
    writes = (Some (x, Accumulating)); stores = None; counts = None;
    counts_fetch = None }

(** val local :
    condition -> bool -> int -> (access * int) option -> (access * sort)
    option -> (int * int) option -> op **)

let local needs drain c read write store =
  { does = (Local needs); polls = drain; holder = c; targets = [];
    is_ordered = false; is_fenced = false; reads = read; writes = write;
    stores = store; counts = None; counts_fetch = None }

(** val coq_Wait : (int * int) -> int -> bool -> op **)

let coq_Wait counter count drain =
  local (Waits (counter, count)) drain 0 None None None

(** val coq_Read : int -> access -> int -> op **)

let coq_Read c x lag =
  local AtOnce false c (Some (x, lag)) None None

(** val coq_Write : int -> access -> bool -> op **)

let coq_Write c x accumulate =
  local AtOnce false c None (Some (x, (adding accumulate))) None

(** val coq_Clear : int -> access -> int -> op **)

let coq_Clear c x lag =
  local AtOnce false c (Some (x, lag)) (Some (x, (Zeros lag))) None

(** val coq_Reset : (int * int) -> op **)

let coq_Reset counter =
  local (Resets counter) false 0 None None None

(** val coq_Drain : op **)

let coq_Drain =
  local Drains true 0 None None None

(** val coq_Compute : op **)

let coq_Compute =
  local AtOnce false 0 None None None

(** val coq_Store : int -> int -> int -> op **)

let coq_Store c flag value =
  local AtOnce false c None None (Some (flag, value))

(** val coq_Await : (int * int) -> test -> int -> bool -> op **)

let coq_Await flag how value drain =
  local (Awaits (flag, how, value)) drain 0 None None None

(** val coq_Quiet : bool -> op **)

let coq_Quiet drain =
  local Quiets drain 0 None None None

(** val injects : op -> bool **)

let injects o =
  match o.does with
  | Local _ -> false
  | _ -> true

(** val is_post : op -> bool **)

let is_post o =
  match o.does with
  | Messages _ -> true
  | _ -> false

(** val blocks : op -> bool **)

let blocks o =
  match o.does with
  | Local needs ->
    (match needs with
     | AtOnce -> false
     | Resets _ -> false
     | _ -> true)
  | _ -> true

(** val fetches : op -> bool **)

let fetches o =
  match o.reads with
  | Some _ -> true
  | None -> false

(** val goes_to : op -> int -> bool **)

let goes_to o d =
  List.exists (Checked.eqb d) o.targets

(** val receivers : op -> int list **)

let receivers o =
  if injects o then o.targets else o.holder :: []

(** val held_by : int -> int option -> (int * int) option **)

let held_by c = function
| Some x0 -> Some (c, x0)
| None -> None

(** val stays_behind : op -> op -> bool **)

let stays_behind later earlier =
  (||) later.is_fenced ((&&) later.is_ordered earlier.is_ordered)

type backpressure =
| Network
| Pair

(** val backpressure_rect : 'a1 -> 'a1 -> backpressure -> 'a1 **)

let backpressure_rect f f0 = function
| Network -> f
| Pair -> f0

(** val backpressure_rec : 'a1 -> 'a1 -> backpressure -> 'a1 **)

let backpressure_rec f f0 = function
| Network -> f
| Pair -> f0

type table = { clients : int; period : int; size : (int -> int);
               program : (int -> int -> op); step_at : (int -> int -> int);
               depth : (int -> int); start : ((int * int) -> int);
               capacity : ((int * int) -> int);
               flag_start : ((int * int) -> int);
               flag_stride : ((int * int) -> int); pressure : backpressure }

(** val clients : table -> int **)

let clients t =
  t.clients

(** val period : table -> int **)

let period t =
  t.period

(** val size : table -> int -> int **)

let size t =
  t.size

(** val program : table -> int -> int -> op **)

let program t =
  t.program

(** val step_at : table -> int -> int -> int **)

let step_at t =
  t.step_at

(** val depth : table -> int -> int **)

let depth t =
  t.depth

(** val start : table -> (int * int) -> int **)

let start t =
  t.start

(** val capacity : table -> (int * int) -> int **)

let capacity t =
  t.capacity

(** val flag_start : table -> (int * int) -> int **)

let flag_start t =
  t.flag_start

(** val flag_stride : table -> (int * int) -> int **)

let flag_stride t =
  t.flag_stride

(** val pressure : table -> backpressure **)

let pressure t =
  t.pressure

type state = { pc : (int -> int); chosen : (int -> int -> int);
               sent : (int -> int -> int);
               fetched : (int -> int -> int -> int);
               arrived : (int -> int -> int -> int);
               popped : (int -> int -> int -> int);
               fifo : (int -> (int * int) list);
               unwaited : (int -> (int * int) -> int);
               flag_value : ((int * int) -> int) }

(** val pc : state -> int -> int **)

let pc s =
  s.pc

(** val chosen : state -> int -> int -> int **)

let chosen s =
  s.chosen

(** val sent : state -> int -> int -> int **)

let sent s =
  s.sent

(** val fetched : state -> int -> int -> int -> int **)

let fetched s =
  s.fetched

(** val arrived : state -> int -> int -> int -> int **)

let arrived s =
  s.arrived

(** val popped : state -> int -> int -> int -> int **)

let popped s =
  s.popped

(** val fifo : state -> int -> (int * int) list **)

let fifo s =
  s.fifo

(** val unwaited : state -> int -> (int * int) -> int **)

let unwaited s =
  s.unwaited

(** val flag_value : state -> (int * int) -> int **)

let flag_value s =
  s.flag_value

type action =
| Execute of int
| Choose of int * int
| Inject of int
| Fetch of int * int * int
| Arrive of int * int * int
| Pop of int

(** val action_rect :
    (int -> 'a1) -> (int -> int -> 'a1) -> (int -> 'a1) -> (int -> int -> int
    -> 'a1) -> (int -> int -> int -> 'a1) -> (int -> 'a1) -> action -> 'a1 **)

let action_rect f f0 f1 f2 f3 f4 = function
| Execute c -> f c
| Choose (c, messages) -> f0 c messages
| Inject c -> f1 c
| Fetch (c, n, d) -> f2 c n d
| Arrive (c, n, d) -> f3 c n d
| Pop d -> f4 d

(** val action_rec :
    (int -> 'a1) -> (int -> int -> 'a1) -> (int -> 'a1) -> (int -> int -> int
    -> 'a1) -> (int -> int -> int -> 'a1) -> (int -> 'a1) -> action -> 'a1 **)

let action_rec f f0 f1 f2 f3 f4 = function
| Execute c -> f c
| Choose (c, messages) -> f0 c messages
| Inject c -> f1 c
| Fetch (c, n, d) -> f2 c n d
| Arrive (c, n, d) -> f3 c n d
| Pop d -> f4 d

(** val set : (int -> 'a1) -> int -> 'a1 -> int -> 'a1 **)

let set f x v y =
  if Checked.eqb y x then v else f y

(** val set2 :
    (int -> int -> int) -> int -> int -> int -> int -> int -> int **)

let set2 f c n v =
  set f c (set (f c) n v)

(** val bump :
    (int -> int -> int -> int) -> int -> int -> int -> int -> int -> int ->
    int **)

let bump f c n d =
  set f c (set2 (f c) n d (Checked.add (f c n d) 1))

(** val set_place :
    ((int * int) -> int) -> (int * int) -> int -> (int * int) -> int **)

let set_place f k v k' =
  if same k' k then v else f k'

(** val count_up :
    (int -> (int * int) -> int) -> (int * int) option -> int -> (int * int)
    -> int **)

let count_up u counter c k =
  match counter with
  | Some k' -> if same k k' then Checked.add (u c k) 1 else u c k
  | None -> u c k

(** val coq_when : bool -> 'a1 -> 'a1 option **)

let coq_when guard result =
  if guard then Some result else None

(** val passes : test -> int -> int -> bool **)

let passes how held wanted =
  match how with
  | Equal -> Checked.eqb held wanted
  | AtLeast -> Checked.leb wanted held

(** val active : table -> int -> bool **)

let active t c =
  (&&) ((&&) (Checked.leb 0 c) (Checked.ltb c t.clients))
    (Checked.ltb 0 (t.size c))

(** val op_of : table -> int -> int -> op **)

let op_of t c n =
  t.program c (Checked.modulo n (t.size c))

(** val step_of : table -> int -> int -> int **)

let step_of t c n =
  Checked.add (Checked.mul (Checked.div n (t.size c)) t.period)
    (t.step_at c (Checked.modulo n (t.size c)))

(** val in_round : table -> int -> int -> (int * int) -> int -> int **)

let in_round t c n flag value =
  Checked.add value
    (Checked.mul (Checked.div n (t.size c)) (t.flag_stride flag))

(** val initial : table -> state **)

let initial t =
  { pc = (fun _ -> 0); chosen = (fun _ _ -> 0); sent = (fun _ _ -> 0);
    fetched = (fun _ _ _ -> 0); arrived = (fun _ _ _ -> 0); popped =
    (fun _ _ _ -> 0); fifo = (fun _ -> []); unwaited = (fun _ -> t.start);
    flag_value = t.flag_start }

(** val queued : state -> int -> int **)

let queued s d =
  (Checked.max 0) (List.length (s.fifo d))

(** val jammed : table -> state -> bool **)

let jammed t s =
  match t.pressure with
  | Network ->
    List.exists (fun d -> Checked.ltb (t.depth d) (queued s d))
      (range t.clients)
  | Pair -> false

(** val has_room : table -> state -> int -> bool **)

let has_room t s d =
  match t.pressure with
  | Network -> true
  | Pair -> Checked.ltb (queued s d) (t.depth d)

(** val quota : table -> state -> int -> int -> int **)

let quota t s c n =
  match (op_of t c n).does with
  | Packets packets -> packets
  | Messages _ -> s.chosen c n
  | Local _ -> 0

(** val loaded : table -> state -> int -> int -> int -> int **)

let loaded t s c n d =
  if fetches (op_of t c n) then s.fetched c n d else s.sent c n

(** val landed : table -> state -> int -> int -> int -> int **)

let landed t s c n d =
  if is_post (op_of t c n) then s.popped c n d else s.arrived c n d

(** val in_flight : table -> state -> int -> int -> int -> bool **)

let in_flight t s c n d =
  (&&) (goes_to (op_of t c n) d) (Checked.ltb (s.arrived c n d) (s.sent c n))

(** val overtakes : table -> state -> int -> int -> int -> bool **)

let overtakes t s c n d =
  List.exists (fun m ->
    (&&) (stays_behind (op_of t c n) (op_of t c m)) (in_flight t s c m d))
    (range n)

(** val ready : table -> state -> int -> condition -> bool **)

let ready t s c = function
| Waits (k, count) -> Checked.leb count (s.unwaited c k)
| Drains -> Checked.eqb (queued s c) 0
| Awaits (f, how, value) ->
  passes how (s.flag_value f) (in_round t c (s.pc c) f value)
| Quiets ->
  not
    (List.exists (fun n ->
      List.exists (in_flight t s c n) (op_of t c n).targets) (range (s.pc c)))
| _ -> true

(** val spend : ((int * int) -> int) -> condition -> (int * int) -> int **)

let spend u = function
| Waits (k, count) -> set_place u k (Checked.sub (u k) count)
| Resets k -> set_place u k 0
| _ -> u

(** val reading : state -> action -> (int * int) option **)

let reading s = function
| Execute c -> Some (c, (s.pc c))
| Fetch (c, n, _) -> Some (c, n)
| _ -> None

(** val landing : table -> state -> action -> ((int * int) * int) option **)

let landing t s = function
| Execute c -> Some ((c, (s.pc c)), (op_of t c (s.pc c)).holder)
| Arrive (c, n, d) -> coq_when (not (is_post (op_of t c n))) ((c, n), d)
| Pop d -> (match s.fifo d with
            | [] -> None
            | p :: _ -> Some (p, d))
| _ -> None

(** val flags_after : table -> state -> action -> (int * int) -> int **)

let flags_after t s a =
  match landing t s a with
  | Some p ->
    let (p0, d) = p in
    let (c, n) = p0 in
    (match (op_of t c n).stores with
     | Some p1 ->
       let (f, value) = p1 in
       set_place s.flag_value (d, f) (in_round t c n (d, f) value)
     | None -> s.flag_value)
  | None -> s.flag_value

(** val step : table -> state -> action -> state option **)

let step t s a =
  let advance = fun c complete ->
    if complete then set s.pc c (Checked.add (s.pc c) 1) else s.pc
  in
  (match a with
   | Execute c ->
     (match (op_of t c (s.pc c)).does with
      | Local needs ->
        coq_when ((&&) (active t c) (ready t s c needs)) { pc =
          (advance c true); chosen = s.chosen; sent = s.sent; fetched =
          s.fetched; arrived = s.arrived; popped = s.popped; fifo = s.fifo;
          unwaited = (set s.unwaited c (spend (s.unwaited c) needs));
          flag_value = (flags_after t s a) }
      | _ -> None)
   | Choose (c, m) ->
     let n = s.pc c in
     (match (op_of t c n).does with
      | Messages max ->
        coq_when
          ((&&)
            ((&&) ((&&) (active t c) (Checked.eqb (s.chosen c n) 0))
              (Checked.leb 0 m)) (Checked.leb m max)) { pc =
          (advance c (Checked.eqb m 0)); chosen = (set2 s.chosen c n m);
          sent = s.sent; fetched = s.fetched; arrived = s.arrived; popped =
          s.popped; fifo = s.fifo; unwaited = s.unwaited; flag_value =
          s.flag_value }
      | _ -> None)
   | Inject c ->
     let n = s.pc c in
     coq_when
       ((&&) ((&&) (active t c) (not (jammed t s)))
         (Checked.ltb (s.sent c n) (quota t s c n))) { pc =
       (advance c (Checked.eqb (Checked.add (s.sent c n) 1) (quota t s c n)));
       chosen = s.chosen; sent =
       (set2 s.sent c n (Checked.add (s.sent c n) 1)); fetched = s.fetched;
       arrived = s.arrived; popped = s.popped; fifo = s.fifo; unwaited =
       s.unwaited; flag_value = s.flag_value }
   | Fetch (c, n, d) ->
     let o = op_of t c n in
     coq_when
       ((&&) ((&&) ((&&) (goes_to o d) (fetches o)) (not (jammed t s)))
         (Checked.ltb (s.fetched c n d) (s.sent c n))) { pc = s.pc; chosen =
       s.chosen; sent = s.sent; fetched = (bump s.fetched c n d); arrived =
       s.arrived; popped = s.popped; fifo = s.fifo; unwaited =
       (count_up s.unwaited (held_by o.holder o.counts_fetch)); flag_value =
       s.flag_value }
   | Arrive (c, n, d) ->
     let o = op_of t c n in
     coq_when
       ((&&)
         ((&&)
           ((&&) ((&&) (goes_to o d) (not (jammed t s)))
             (Checked.ltb (s.arrived c n d) (loaded t s c n d)))
           (not (overtakes t s c n d)))
         ((||) (not (is_post o)) (has_room t s d))) { pc = s.pc; chosen =
       s.chosen; sent = s.sent; fetched = s.fetched; arrived =
       (bump s.arrived c n d); popped = s.popped; fifo =
       (if is_post o
        then set s.fifo d (List.append (s.fifo d) ((c, n) :: []))
        else s.fifo); unwaited = (count_up s.unwaited (held_by d o.counts));
       flag_value = (flags_after t s a) }
   | Pop d ->
     (match s.fifo d with
      | [] -> None
      | p :: rest ->
        let (c, n) = p in
        coq_when ((&&) (active t d) (op_of t d (s.pc d)).polls) { pc = s.pc;
          chosen = s.chosen; sent = s.sent; fetched = s.fetched; arrived =
          s.arrived; popped = (bump s.popped c n d); fifo =
          (set s.fifo d rest); unwaited = s.unwaited; flag_value =
          (flags_after t s a) }))

(** val label : table -> int -> int -> (access * sort) -> int * int **)

let label t c n w =
  match snd w with
  | Zeros lag ->
    ((Checked.sub (step_of t c n) lag),
      (Checked.add (Checked.mul (Checked.double 1) (fst w).version) 1))
  | _ -> ((step_of t c n), (Checked.mul (Checked.double 1) (fst w).version))

(** val expected : table -> int -> int -> (access * int) -> int * int **)

let expected t c n r =
  ((Checked.sub (step_of t c n) (snd r)),
    (Checked.mul (Checked.double 1) (fst r).version))

(** val older : (int * int) -> (int * int) -> bool **)

let older a b =
  (||) (Checked.ltb (fst a) (fst b))
    ((&&) (Checked.eqb (fst a) (fst b)) (Checked.ltb (snd a) (snd b)))

(** val is_plain : (access * sort) -> bool **)

let is_plain w =
  match snd w with
  | Accumulating -> false
  | _ -> true

(** val overlap : access -> access -> bool **)

let overlap x y =
  (&&) (Checked.eqb x.buffer y.buffer)
    (match x.bytes with
     | Some p ->
       let (first, stop) = p in
       (match y.bytes with
        | Some p0 ->
          let (first', stop') = p0 in
          (&&) (Checked.ltb first stop') (Checked.ltb first' stop)
        | None -> true)
     | None -> true)

(** val some_landed : table -> state -> int -> int -> int -> bool **)

let some_landed t s c n d =
  if injects (op_of t c n)
  then Checked.ltb 0 (landed t s c n d)
  else Checked.ltb n (s.pc c)

(** val all_landed : table -> state -> int -> int -> int -> bool **)

let all_landed t s c n d =
  (&&) (Checked.ltb n (s.pc c)) (Checked.eqb (landed t s c n d) (s.sent c n))

type kind =
| PrematureRead
| Overwrite
| StaleWrite
| LostCount
| CounterOverflow
| Deadlock

(** val kind_rect : 'a1 -> 'a1 -> 'a1 -> 'a1 -> 'a1 -> 'a1 -> kind -> 'a1 **)

let kind_rect f f0 f1 f2 f3 f4 = function
| PrematureRead -> f
| Overwrite -> f0
| StaleWrite -> f1
| LostCount -> f2
| CounterOverflow -> f3
| Deadlock -> f4

(** val kind_rec : 'a1 -> 'a1 -> 'a1 -> 'a1 -> 'a1 -> 'a1 -> kind -> 'a1 **)

let kind_rec f f0 f1 f2 f3 f4 = function
| PrematureRead -> f
| Overwrite -> f0
| StaleWrite -> f1
| LostCount -> f2
| CounterOverflow -> f3
| Deadlock -> f4

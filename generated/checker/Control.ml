(* Extracted from Control.v by make -C proofs extract. Do not edit. *)
open Dict
open Ledger
open Loops
open Machine
open Outcome
open Traces

type progress = { next : int; decided : int; injected : int }

type control = { progresses : progress dict; flying : int dict;
                 unfetched : int dict;
                 queues : ((int * int) * int) list dict; jam : int option;
                 pending : (int * int) list dict; stored : int option dict }

(** val before : int -> progress **)

let before n =
  { next = n; decided = 0; injected = 0 }

(** val held : ((int * int) * int) list -> int **)

let rec held = function
| [] -> 0
| p :: q0 -> let (_, count) = p in Checked.add count (held q0)

(** val join :
    ((int * int) * int) list -> (int * int) -> int -> ((int * int) * int) list **)

let rec join q x count =
  match q with
  | [] -> (x, count) :: []
  | p :: rest ->
    let (y, more) = p in
    (match rest with
     | [] ->
       if same y x
       then (x, (Checked.add more count)) :: []
       else (y, more) :: ((x, count) :: [])
     | _ :: _ -> (y, more) :: (join rest x count))

(** val leave :
    ((int * int) * int) list -> int -> ((int * int) * int) list **)

let leave q count =
  match q with
  | [] -> []
  | p :: rest ->
    let (x, all) = p in
    if Checked.ltb count all
    then (x, (Checked.sub all count)) :: rest
    else rest

(** val launch : int dict -> int -> int -> int list -> int -> int dict **)

let launch d c n to0 count =
  (fun f l a -> List.fold_left f a l) (fun d0 pat ->
    let (d1, sum) = pat in In_place.put d0 c n d1 sum)
    (map_back (fun d0 -> (d0, (Checked.add (In_place.get d c n d0) count)))
      to0) d

(** val has_arrived : control -> int -> int -> int -> bool **)

let has_arrived k c n d =
  (&&) (Checked.ltb n (In_place.get k.progresses c 0 0).next)
    (Checked.eqb (In_place.get k.flying c n d) 0)

(** val has_landed : control -> int -> int -> int -> bool **)

let has_landed k c n d =
  (&&) (has_arrived k c n d)
    (not
      (List.exists (fun batch -> same (fst batch) (c, n))
        (In_place.get k.queues d 0 0)))

(** val enlist :
    table -> unit -> int -> (int * int) list dict -> int -> (int * int) list
    dict **)

let enlist t _ c b i =
  match (t.program c i).does with
  | Local needs ->
    (match needs with
     | Waits (k, _) ->
       let waiters = In_place.get b (fst k) (snd k) 0 in
       let known =
         match waiters with
         | [] -> false
         | p :: _ -> let (last, _) = p in Checked.eqb last c
       in
       if known
       then b
       else In_place.put b (fst k) (snd k) 0 ((c, (t.start k)) :: waiters)
     | _ -> b)
  | _ -> b

(** val backlog : control -> int -> (int * int) -> int outcome **)

let backlog k c k0 =
  match first_of (fun waiter -> Checked.eqb (fst waiter) c)
          (In_place.get k.pending (fst k0) (snd k0) 0) with
  | Some p -> let (_, count) = p in Fine count
  | None -> Refused IllFormed

(** val adjust :
    table -> (int * int) list dict -> (int * int) -> (int -> int -> int) ->
    (int * int) list dict outcome **)

let adjust t b k f =
  let waiters =
    map_back (fun pat -> let (c, count) = pat in (c, (f c count)))
      (In_place.get b (fst k) (snd k) 0)
  in
  let most = t.capacity k in
  (match first_of (fun waiter -> Checked.ltb most (snd waiter)) waiters with
   | Some p -> let (_, count) = p in Refused (Overflows (k, count))
   | None -> Fine (In_place.put b (fst k) (snd k) 0 waiters))

(** val raise_by :
    table -> (int * int) list dict -> (int * int) option -> int ->
    (int * int) list dict outcome **)

let raise_by t b counter count =
  match counter with
  | Some k -> adjust t b k (fun _ old -> Checked.add old count)
  | None -> Fine b

(** val use_up :
    table -> (int * int) list dict -> int -> op -> (int * int) list dict
    outcome **)

let use_up t b c o =
  match o.does with
  | Local needs ->
    (match needs with
     | Waits (k, count) ->
       adjust t b k (fun c' old ->
         if Checked.eqb c' c then Checked.sub old count else old)
     | Resets k ->
       adjust t b k (fun c' old -> if Checked.eqb c' c then 0 else old)
     | _ -> Fine b)
  | _ -> Fine b

(** val flag_now : table -> int option dict -> (int * int) -> int **)

let flag_now t f f0 =
  match In_place.get f (fst f0) (snd f0) 0 with
  | Some value -> value
  | None -> t.flag_start f0

(** val store_flag :
    table -> int option dict -> op -> int -> int -> int -> int option dict **)

let store_flag t f o c n d =
  match o.stores with
  | Some p ->
    let (f0, value) = p in
    In_place.put f d f0 0 (Some (in_round t c n (d, f0) value))
  | None -> f

(** val is_quiet : op -> bool **)

let is_quiet o =
  match o.does with
  | Local needs -> (match needs with
                    | Quiets -> true
                    | _ -> false)
  | _ -> false

(** val ever : table -> (op -> bool) -> int -> bool **)

let ever t test c =
  not (all_below (t.size c) (fun i -> not (test (t.program c i))))

(** val habits : table -> int -> bool * bool **)

let habits t c =
  ((ever t (fun o -> o.is_fenced) c), (ever t is_quiet c))

(** val traffic : table -> (bool * bool) -> int -> int -> posting list **)

let traffic t habit c i =
  let o = t.program c i in
  let each = fun kept posted -> if kept then map_back posted o.targets else []
  in
  List.append (each o.is_ordered (fun d -> Posting (c, d, 0, (i, 0), d)))
    (List.append (each (fst habit) (fun d -> Posting (c, d, 1, (i, 0), d)))
      (each (snd habit) (fun d -> Posting (c, 0, (Checked.double 1), (i, 0),
        d))))

(** val all_arrived :
    table -> control -> int -> (int -> int -> refusal) -> ledger dict -> int
    -> int -> int -> ledger dict outcome **)

let all_arrived t k n why l x y z =
  demand t t.size (has_arrived k) ((Checked.sub n 1), 0) (fun _ _ -> true)
    why l x y z

(** val in_order :
    table -> control -> ledger dict -> op -> int -> int -> int -> ledger dict
    outcome **)

let in_order t k l o c n d =
  if o.is_fenced
  then all_arrived t k n (fun x x0 -> Overtakes (x, x0)) l c d 1
  else if o.is_ordered
       then all_arrived t k n (fun x x0 -> Overtakes (x, x0)) l c d 0
       else Fine l

(** val turn : table -> control -> int -> int -> progress outcome **)

let turn t k c n =
  let p = In_place.get k.progresses c 0 0 in
  if (&&) (active t c) (Checked.eqb p.next n)
  then Fine p
  else Refused (OutOfTurn (c, p.next))

(** val flowing : control -> unit outcome **)

let flowing k =
  match k.jam with
  | Some owner -> Refused (Jammed owner)
  | None -> Fine ()

(** val to_inject : op -> progress -> int **)

let to_inject o p =
  match o.does with
  | Packets packets -> packets
  | Messages _ -> p.decided
  | Local _ -> 0

(** val places : table -> int -> int **)

let places t d =
  Checked.add (t.depth d) (match t.pressure with
                           | Network -> 1
                           | Pair -> 0)

(** val met :
    table -> control -> ledger dict -> int -> int -> condition -> ledger dict
    outcome **)

let met t k l c n = function
| AtOnce -> Fine l
| Waits (k0, count) ->
  (match backlog k c k0 with
   | Fine there ->
     if Checked.leb count there then Fine l else Refused (TooFew there)
   | Refused why -> Refused why)
| Resets k0 ->
  (match backlog k c k0 with
   | Fine there ->
     if Checked.leb there 0 then Fine l else Refused (Unwaited (k0, there))
   | Refused why -> Refused why)
| Drains ->
  let count = held (In_place.get k.queues c 0 0) in
  if Checked.eqb count 0 then Fine l else Refused (NotEmpty count)
| Awaits (f, how, value) ->
  let now = flag_now t k.stored f in
  let wanted = in_round t c n f value in
  if passes how now wanted then Fine l else Refused (FlagHolds (now, wanted))
| Quiets ->
  all_arrived t k n (fun x x0 -> NotQuiet (x, x0)) l c 0 (Checked.double 1)

(** val allow :
    table -> control -> ledger dict -> op -> event -> ledger dict outcome **)

let allow t k l o = function
| Completes (c, n) ->
  (match turn t k c n with
   | Fine _ ->
     (match o.does with
      | Local needs -> met t k l c n needs
      | _ -> Refused WrongAction)
   | Refused why -> Refused why)
| Chooses (c, n, messages) ->
  (match turn t k c n with
   | Fine p ->
     (match o.does with
      | Messages max ->
        if Checked.eqb p.decided 0
        then if (&&) (Checked.leb 0 messages) (Checked.leb messages max)
             then Fine l
             else Refused (AtMost max)
        else Refused ChosenTwice
      | _ -> Refused WrongAction)
   | Refused why -> Refused why)
| Injects (c, n, count) ->
  (match turn t k c n with
   | Fine p ->
     if Checked.ltb 0 (to_inject o p)
     then (match flowing k with
           | Fine _ ->
             let left = Checked.sub (to_inject o p) p.injected in
             if Checked.leb count left then Fine l else Refused (AtMost left)
           | Refused why -> Refused why)
     else Refused (if is_post o then NotChosen else WrongAction)
   | Refused why -> Refused why)
| Fetches (c, n, d, count) ->
  (match flowing k with
   | Fine _ ->
     let there = In_place.get k.unfetched c n d in
     if Checked.leb count there then Fine l else Refused (ToFetch there)
   | Refused why -> Refused why)
| Arrives (c, n, d, count) ->
  (match flowing k with
   | Fine _ ->
     let there = In_place.get k.flying c n d in
     if Checked.leb count there
     then if Checked.leb count
               (Checked.sub there (In_place.get k.unfetched c n d))
          then if (||) (not (is_post o))
                    (Checked.leb
                      (Checked.add (held (In_place.get k.queues d 0 0)) count)
                      (places t d))
               then in_order t k l o c n d
               else Refused (NoRoom (held (In_place.get k.queues d 0 0)))
          else Refused NotFetched
     else Refused (InNetwork there)
   | Refused why -> Refused why)
| Pops (c, n, d, count) ->
  if (&&) (active t d)
       (op_of t d (In_place.get k.progresses d 0 0).next).polls
  then (match In_place.get k.queues d 0 0 with
        | [] -> Refused NoMessage
        | p :: _ ->
          let (oldest, all) = p in
          if (&&) (same oldest (c, n)) (Checked.leb count all)
          then Fine l
          else Refused (NotOldest ((fst oldest), (snd oldest), all)))
  else Refused NotPolling

(** val perform : table -> control -> op -> event -> control outcome **)

let perform t k o e =
  let { progresses = p; flying = n; unfetched = u; queues = q; jam = j;
    pending = b; stored = f } = k
  in
  (match e with
   | Completes (c, n0) ->
     (match use_up t b c o with
      | Fine b0 ->
        Fine { progresses =
          (In_place.put p c 0 0 (before (Checked.add n0 1))); flying = n;
          unfetched = u; queues = q; jam = j; pending = b0; stored =
          (store_flag t f o c n0 o.holder) }
      | Refused why -> Refused why)
   | Chooses (c, n0, messages) ->
     let p0 =
       if Checked.eqb messages 0
       then before (Checked.add n0 1)
       else { next = n0; decided = messages; injected =
              (In_place.get p c 0 0).injected }
     in
     Fine { progresses = (In_place.put p c 0 0 p0); flying = n; unfetched =
     u; queues = q; jam = j; pending = b; stored = f }
   | Injects (c, n0, count) ->
     let p0 = In_place.get p c 0 0 in
     let p1 =
       if Checked.eqb (Checked.add p0.injected count) (to_inject o p0)
       then before (Checked.add n0 1)
       else { next = n0; decided = p0.decided; injected =
              (Checked.add p0.injected count) }
     in
     let u0 = if fetches o then launch u c n0 o.targets count else u in
     Fine { progresses = (In_place.put p c 0 0 p1); flying =
     (launch n c n0 o.targets count); unfetched = u0; queues = q; jam = j;
     pending = b; stored = f }
   | Fetches (c, n0, d, count) ->
     (match raise_by t b (held_by o.holder o.counts_fetch) count with
      | Fine b0 ->
        Fine { progresses = p; flying = n; unfetched =
          (In_place.put u c n0 d (Checked.sub (In_place.get u c n0 d) count));
          queues = q; jam = j; pending = b0; stored = f }
      | Refused why -> Refused why)
   | Arrives (c, n0, d, count) ->
     (match raise_by t b (held_by d o.counts) count with
      | Fine b0 ->
        let n1 =
          In_place.put n c n0 d (Checked.sub (In_place.get n c n0 d) count)
        in
        if is_post o
        then let q0 = join (In_place.get q d 0 0) (c, n0) count in
             Fine { progresses = p; flying = n1; unfetched = u; queues =
             (In_place.put q d 0 0 q0); jam =
             (coq_when (Checked.ltb (t.depth d) (held q0)) d); pending = b0;
             stored = f }
        else Fine { progresses = p; flying = n1; unfetched = u; queues = q;
               jam = j; pending = b0; stored = (store_flag t f o c n0 d) }
      | Refused why -> Refused why)
   | Pops (c, n0, d, count) ->
     let q0 = leave (In_place.get q d 0 0) count in
     let j0 =
       match j with
       | Some owner ->
         coq_when
           (not
             ((&&) (Checked.eqb owner d) (Checked.leb (held q0) (t.depth d))))
           owner
       | None -> None
     in
     Fine { progresses = p; flying = n; unfetched = u; queues =
     (In_place.put q d 0 0 q0); jam = j0; pending = b; stored =
     (store_flag t f o c n0 d) })

(** val overfull : table -> int -> int -> (int * int) option **)

let overfull t c i =
  match (t.program c i).does with
  | Local needs ->
    (match needs with
     | Waits (k, _) -> coq_when (Checked.ltb (t.capacity k) (t.start k)) k
     | _ -> None)
  | _ -> None

(** val first_control : table -> control outcome **)

let first_control t =
  if all_below t.clients (fun d -> Checked.leb 0 (t.depth d))
  then (match first_below t.clients (fun c ->
                first_below (t.size c) (overfull t c)) with
        | Some k -> Refused (Overflows (k, (t.start k)))
        | None ->
          Fine { progresses = (In_place.empty (before 0)); flying =
            (In_place.empty 0); unfetched = (In_place.empty 0); queues =
            (In_place.empty []); jam = None; pending =
            (fold_ops t (fun _ -> ()) (enlist t) (In_place.empty []));
            stored = (In_place.empty None) })
  else Refused IllFormed

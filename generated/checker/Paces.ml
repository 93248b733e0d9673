(* Extracted from Paces.v by make -C proofs extract. Do not edit. *)
open Check
open Flags
open Machine

type paces = { common : int; rounds : (int -> int);
               pace_at : ((int * int) -> int option) }

(** val stretched_write : int -> (access * sort) -> access * sort **)

let stretched_write k w =
  ((fst w),
    (match snd w with
     | Zeros lag -> Zeros (Checked.mul k lag)
     | x -> x))

(** val stretched : int -> op -> op **)

let stretched k o =
  { does = o.does; polls = o.polls; holder = o.holder; targets = o.targets;
    is_ordered = o.is_ordered; is_fenced = o.is_fenced; reads =
    (match o.reads with
     | Some r -> Some ((fst r), (Checked.mul k (snd r)))
     | None -> None); writes =
    (match o.writes with
     | Some w -> Some (stretched_write k w)
     | None -> None); stores = o.stores; counts = o.counts; counts_fetch =
    o.counts_fetch }

(** val pace : paces -> int -> int **)

let pace p c =
  Checked.max 1 (p.rounds c)

(** val stretch : paces -> int -> int **)

let stretch p c =
  Checked.div p.common (pace p c)

(** val unrolled : table -> paces -> table **)

let unrolled t p =
  { clients = t.clients; period = (Checked.mul p.common t.period); size =
    (fun c -> Checked.mul (pace p c) (t.size c)); program = (fun c i ->
    stretched (stretch p c) (op_of t c i)); step_at = (fun c i ->
    Checked.mul (stretch p c) (step_of t c i)); depth = t.depth; start =
    t.start; capacity = t.capacity; flag_start = t.flag_start; flag_stride =
    t.flag_stride; pressure = t.pressure }

(** val at_pace : paces -> int -> bool -> (int * int) -> bool **)

let at_pace p c adds x =
  match p.pace_at x with
  | Some p0 -> Checked.eqb p0 (pace p c)
  | None -> adds

(** val keeps_pace : table -> paces -> int -> int -> bool **)

let keeps_pace t p c i =
  let o = t.program c i in
  (&&)
    ((&&)
      ((&&)
        ((&&) (Checked.ltb 0 (stretch p c))
          (Checked.eqb (Checked.mul (stretch p c) (pace p c)) p.common))
        (match await_of o with
         | Some _ -> false
         | None -> true))
      (match o.reads with
       | Some r -> at_pace p c false (o.holder, (fst r).buffer)
       | None -> true))
    (match o.writes with
     | Some w ->
       List.for_all (fun d ->
         at_pace p c (not (is_plain w)) (d, (fst w).buffer)) (receivers o)
     | None -> true)

(** val check_paces : table -> paces -> refusal option **)

let check_paces t p =
  each_operation t KeepsPace (keeps_pace t p)

(* Extracted from Runs.v by make -C proofs extract. Do not edit. *)
open Certificate
open Check
open Dict
open Loops
open Machine
open Order
open Progress

type run_hints = { turns : int slice; one_round : int slice;
                   poll_at : (int -> int option) }

(** val unseen : bool dict -> int list -> bool **)

let rec unseen seen = function
| [] -> true
| x :: l0 ->
  (&&) (not (In_place.get seen x 0 0))
    (unseen (In_place.put seen x 0 0 true) l0)

(** val distinct : int list -> bool **)

let distinct l = match l with
| [] -> true
| _ :: l0 ->
  (match l0 with
   | [] -> true
   | _ :: _ -> unseen (In_place.empty false) l)

(** val count_in : int dict -> (int * int) option -> int -> int dict **)

let count_in counted counter amount =
  match counter with
  | Some p ->
    let (c, x) = p in
    In_place.put counted c x 0
      (Checked.add (In_place.get counted c x 0) amount)
  | None -> counted

type run = { next : int dict; arrivals : int dict; claimed : int dict }

type progress =
| Going of run
| Stuck of int * int

(** val is_posted_to : run_hints -> int -> bool **)

let is_posted_to h d =
  match h.poll_at d with
  | Some _ -> true
  | None -> false

(** val polls_enough : table -> run_hints -> int -> int -> bool **)

let polls_enough t h c i =
  let o = t.program c i in
  (&&)
    ((&&)
      ((&&) ((&&) (can_finish o) (distinct o.targets))
        ((||) (not (is_post o))
          (List.for_all (fun d ->
            (&&) ((&&) (active t d) (Checked.ltb 0 (t.depth d)))
              (is_posted_to h d)) o.targets)))
      (match needs_of o with
       | Awaits (_, _, _) -> false
       | _ -> true))
    (match h.poll_at c with
     | Some n -> (||) o.polls ((&&) (not (blocks o)) (op_of t c n).polls)
     | None -> true)

(** val deliver : op -> int dict -> int list -> int dict **)

let rec deliver o counted = function
| [] -> counted
| d :: to1 ->
  let counted0 = count_in counted (held_by d o.counts) (packets_of o) in
  deliver o
    (if fetches o
     then count_in counted0 (held_by o.holder o.counts_fetch) (packets_of o)
     else counted0) to1

(** val take_turn : table -> bool -> run -> int -> progress **)

let take_turn t in_order r c =
  let n = In_place.get r.next c 0 0 in
  if active t c
  then let o = op_of t c n in
       let go = fun claimed0 -> Going { next =
         (In_place.put r.next c 0 0 (Checked.add n 1)); arrivals =
         (deliver o r.arrivals o.targets); claimed = claimed0 }
       in
       (match needs_of o with
        | Waits (counter, count) ->
          let (d, x) = counter in
          let total = Checked.add (In_place.get r.claimed c d x) count in
          if (&&) in_order
               (Checked.ltb
                 (Checked.add (t.start (d, x))
                   (In_place.get r.arrivals d x 0)) total)
          then Stuck (c, n)
          else go (In_place.put r.claimed c d x total)
        | _ -> go r.claimed)
  else Stuck (c, n)

(** val take_turns : table -> bool -> int slice -> progress **)

let take_turns t in_order all =
  fold_below all.items (fun p j ->
    match p with
    | Going r -> take_turn t in_order r (all.item j)
    | Stuck (c, n) -> Stuck (c, n)) (Going { next = (In_place.empty 0);
    arrivals = (In_place.empty 0); claimed = (In_place.empty 0) })

(** val gets_enough : table -> run -> int -> int -> bool **)

let gets_enough t r c i =
  match needs_of (t.program c i) with
  | Waits (counter, _) ->
    let (d, x) = counter in
    Checked.leb (In_place.get r.claimed c d x) (In_place.get r.arrivals d x 0)
  | _ -> true

(** val ends_round : table -> run -> bool **)

let ends_round t r =
  all_below t.clients (fun c ->
    Checked.eqb (In_place.get r.next c 0 0) (Checked.max 0 (t.size c)))

(** val check_balance : table -> progress -> refusal option **)

let check_balance t = function
| Going r ->
  (match unless (ends_round t r) Misfit with
   | Some r0 -> Some r0
   | None -> each_operation t GetsEnough (gets_enough t r))
| Stuck (_, _) -> Some Misfit

(** val check_run : table -> run_hints -> refusal option **)

let check_run t h =
  match unless (all_below t.clients (fun c -> Checked.leb 0 (t.depth c)))
          BadTable with
  | Some r -> Some r
  | None ->
    (match each_operation t PollsEverywhere (polls_enough t h) with
     | Some r -> Some r
     | None ->
       (match take_turns t true h.turns with
        | Going r ->
          (match first_below t.clients (fun c ->
                   let n = In_place.get r.next c 0 0 in
                   unless (Checked.leb (t.size c) n) (BadOperation
                     (RunsInOrder, c, n))) with
           | Some r0 -> Some r0
           | None ->
             check_balance t
               (if ends_round t r
                then Going r
                else take_turns t false h.one_round))
        | Stuck (c, n) ->
          Some
            (if active t c then BadOperation (RunsInOrder, c, n) else Misfit)))

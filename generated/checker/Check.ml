(* Extracted from Check.v by make -C proofs extract. Do not edit. *)
open Buffers
open Certificate
open Counters
open Facts
open Flags
open Loops
open Machine
open Order
open Progress

type obligation =
| KeepsPace
| Listed
| RunsInOrder
| FollowsStore
| NotMissed
| PostBounded
| CountsFit
| LandsInTime
| SparesReads
| PrecedesWrites
| FifosClear
| InStrand
| PollsEverywhere
| GetsEnough

type refusal =
| BadTable
| Misfit
| BadOperation of obligation * int * int
| UnbalancedCounter of (int * int)
| UngatedCounter of (int * int)
| UnorderedFlag of (int * int)
| BadFact of int

type half =
| First
| Second

(** val each_position :
    table -> obligation -> (int -> bool) -> int -> refusal option **)

let each_position t o ok c =
  first_below (t.size c) (fun i -> unless (ok i) (BadOperation (o, c, i)))

(** val each_operation :
    table -> obligation -> (int -> int -> bool) -> refusal option **)

let each_operation t o ok =
  first_below t.clients (fun c -> each_position t o (ok c) c)

(** val each : 'a1 slice -> ('a1 -> refusal option) -> refusal option **)

let each all refuse =
  first_below all.items (fun j -> refuse (all.item j))

(** val counts_fit :
    table -> certificate -> (int * int) -> int list -> refusal option **)

let rec counts_fit t c k = function
| [] -> None
| c0 :: others ->
  (match overfull_mark t c k c0 with
   | Some i -> Some (BadOperation (CountsFit, c0, i))
   | None -> counts_fit t c k others)

(** val keeps_order :
    table -> certificate -> layer slice -> refusal option **)

let keeps_order t c layers =
  let blame = fun o e -> Some (BadOperation (o, e.who,
    (Checked.modulo e.instance (t.size e.who))))
  in
  (match cell_race t c layers with
   | Some r ->
     if is_reading r.first_use
     then blame SparesReads r.second_event
     else blame
            (if is_reading r.second_use then LandsInTime else PrecedesWrites)
            r.first_event
   | None -> None)

(** val all_listed : table -> certificate -> int -> int -> bool **)

let all_listed t c c0 i =
  (&&) ((&&) (fan_out_real t c.order c0 i) (counts_listed t c c0 i))
    (stores_listed t c c0 i)

(** val check_signals : table -> certificate -> refusal option **)

let check_signals t c =
  match unless (Checked.ltb 0 t.period) BadTable with
  | Some r -> Some r
  | None ->
    (match each (counters c) (fun k ->
             unless (counter_real t c k) (UnbalancedCounter k)) with
     | Some r -> Some r
     | None ->
       (match each_operation t Listed (all_listed t c) with
        | Some r -> Some r
        | None ->
          (match first_below c.order.facts.items (fun index ->
                   unless (fact_justified t c index) (BadFact index)) with
           | Some r -> Some r
           | None ->
             (match each (counters c) (fun k ->
                      match unless (counter_gated t c k) (UngatedCounter k) with
                      | Some r -> Some r
                      | None -> counts_fit t c k (c.counter_info k).waiters) with
              | Some r -> Some r
              | None ->
                (match each (flags c) (fun f ->
                         unless (stores_in_order t c f) (UnorderedFlag f)) with
                 | Some r -> Some r
                 | None ->
                   (match each_operation t FollowsStore
                            (await_follows_store t c) with
                    | Some r -> Some r
                    | None ->
                      each_operation t NotMissed (await_not_missed t c)))))))

(** val check_buffers : table -> certificate -> refusal option **)

let check_buffers t c =
  match each (cells c) (fun layers -> unless (cell_real t c layers) Misfit) with
  | Some r -> Some r
  | None ->
    (match each_operation t Listed (accesses_listed t c) with
     | Some r -> Some r
     | None -> each (cells c) (keeps_order t c))

(** val check_fifos : table -> certificate -> refusal option **)

let check_fifos t c =
  match unless (all_below t.clients (fun c0 -> Checked.leb 0 (t.depth c0)))
          BadTable with
  | Some r -> Some r
  | None ->
    (match each_operation t PostBounded (post_listed t c) with
     | Some r -> Some r
     | None ->
       first_below t.clients (fun c0 ->
         each_position t FifosClear (fifos_clear t c (outstanding t c c0) c0)
           c0))

(** val check : table -> certificate -> half -> refusal option **)

let check t c = function
| First ->
  (match unless (Checked.eqb c.order.given 0) (BadFact 0) with
   | Some r -> Some r
   | None ->
     (match check_signals t c with
      | Some r -> Some r
      | None -> each_operation t RunsInOrder (runs_in_order t c)))
| Second ->
  (match check_buffers t c with
   | Some r -> Some r
   | None -> check_fifos t c)

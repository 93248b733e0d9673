(* Extracted from Strands.v by make -C proofs extract. Do not edit. *)
open Alike
open Certificate
open Check
open Counters
open Loops
open Machine
open Order
open Runs

type strand = { laps : int; steps : int; length_of : (int -> int);
                op_at : (int -> int -> op); step_in : (int -> int -> int);
                kept_before : (int -> int -> int); receives : (int -> bool) }

type folding = { core : strand; rest : strand; in_core : (int -> bool);
                 origin : (int -> int -> int); whole_run : run_hints }

(** val idle : op **)

let idle =
  local AtOnce true 0 None None None

(** val all_names : (int -> bool) -> op -> bool **)

let all_names ok o =
  (&&)
    ((&&)
      ((&&)
        ((&&) (match o.reads with
               | Some r -> ok (fst r).buffer
               | None -> true)
          (match o.writes with
           | Some w -> ok (fst w).buffer
           | None -> true))
        (match o.counts with
         | Some x -> ok x
         | None -> true))
      (match o.counts_fetch with
       | Some x -> ok x
       | None -> true))
    (match marked o with
     | Some k -> ok (snd k)
     | None -> true)

(** val table_of : table -> strand -> table **)

let table_of t s =
  { clients = t.clients; period = s.steps; size = s.length_of; program =
    s.op_at; step_at = s.step_in; depth = t.depth; start = t.start;
    capacity = t.capacity; flag_start = t.flag_start; flag_stride =
    t.flag_stride; pressure = t.pressure }

(** val place_in : table -> strand -> int -> int -> int **)

let place_in t s c n =
  if active t c
  then Checked.add
         (Checked.mul (Checked.mul (Checked.div n (t.size c)) s.laps)
           (s.length_of c)) (s.kept_before c (Checked.modulo n (t.size c)))
  else 0

(** val kept : strand -> int -> int -> bool **)

let kept s c i =
  Checked.eqb (s.kept_before c (Checked.add i 1))
    (Checked.add (s.kept_before c i) 1)

(** val copied : table -> strand -> (int -> bool) -> int -> int -> bool **)

let copied t s owns =
  let u = table_of t s in
  (fun c i ->
  let o = t.program c i in
  let m = s.kept_before c i in
  (&&)
    ((&&)
      ((&&) ((&&) ((&&) (kept s c i) (active u c)) (same_op (op_of u c m) o))
        (Checked.eqb (step_of u c m) (t.step_at c i))) (all_names owns o))
    ((||) (not (is_post o)) (List.for_all s.receives o.targets)))

(** val foreign : table -> strand -> (int -> bool) -> int -> int -> bool **)

let foreign t s owns =
  let u = table_of t s in
  let disowns = fun x -> not (owns x) in
  (fun c i ->
  let o = t.program c i in
  let m = s.kept_before c i in
  (&&) (all_names disowns o)
    (if kept s c i
     then (&&) (active u c) (same_op (op_of u c m) idle)
     else (&&) (Checked.eqb (s.kept_before c (Checked.add i 1)) m)
            ((||) (not ((&&) o.polls (s.receives c)))
              ((&&) (active u c) (op_of u c m).polls))))

(** val check_strand : table -> strand -> (int -> bool) -> refusal option **)

let check_strand t s owns =
  match unless
          ((&&) (Checked.eqb t.period (Checked.mul s.laps s.steps))
            (all_below t.clients (fun c ->
              (||) (not (active t c))
                ((&&) (Checked.eqb (s.kept_before c 0) 0)
                  (Checked.eqb (s.kept_before c (t.size c))
                    (Checked.mul s.laps (s.length_of c))))))) Misfit with
  | Some r -> Some r
  | None ->
    each_operation t InStrand (fun c i ->
      (||) (copied t s owns c i) (foreign t s owns c i))

(** val given_by_core : table -> folding -> certificate -> fact -> bool **)

let given_by_core t f of_core f0 =
  let c = f0.premise_client in
  let d = f0.conclusion.who in
  let a = f.origin c f0.premise_instance in
  let b = f.origin d f0.conclusion.instance in
  (&&)
    ((&&)
      ((&&) ((&&) ((&&) (active t c) (active t d)) (is_done f0.conclusion))
        (Checked.leb (place_in t f.rest c a) f0.premise_instance))
      (Checked.ltb f0.conclusion.instance
        (place_in t f.rest d (Checked.add b 1))))
    (follows (table_of t f.core) of_core.order
      (begun c (place_in t f.core c (Checked.add a 1)))
      (passed d (place_in t f.core d b)))

(** val check_folded :
    table -> folding -> certificate -> certificate -> half -> refusal option **)

let check_folded t f of_core of_rest h =
  let k = table_of t f.core in
  let r = table_of t f.rest in
  (match h with
   | First ->
     (match unless
              ((&&) (Checked.eqb of_core.order.given 0)
                (Checked.eqb f.rest.laps 1)) Misfit with
      | Some r0 -> Some r0
      | None ->
        (match check_strand t f.core f.in_core with
         | Some r0 -> Some r0
         | None ->
           (match check_strand t f.rest (fun x -> not (f.in_core x)) with
            | Some r0 -> Some r0
            | None -> check_signals k of_core)))
   | Second ->
     (match check_run t f.whole_run with
      | Some r0 -> Some r0
      | None ->
        (match check_buffers k of_core with
         | Some r0 -> Some r0
         | None ->
           (match first_below of_rest.order.given (fun index ->
                    unless
                      (given_by_core t f of_core
                        (of_rest.order.facts.item index)) (BadFact index)) with
            | Some r0 -> Some r0
            | None ->
              (match check_signals r of_rest with
               | Some r0 -> Some r0
               | None -> check_buffers r of_rest)))))

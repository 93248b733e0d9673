(* Extracted from Validate.v by make -C proofs extract. Do not edit. *)
open Contents
open Control
open Dict
open Ledger
open Machine
open Outcome
open Traces

type tracker = { controls : control; lanes : ledger dict;
                 unlanded : ledger dict; marks : mark list dict }

(** val is_reading : event -> bool **)

let is_reading = function
| Completes (_, _) -> true
| Fetches (_, _, _, _) -> true
| _ -> false

(** val lands_at : op -> event -> int option **)

let lands_at o = function
| Completes (_, _) -> Some o.holder
| Arrives (_, _, d, _) -> coq_when (not (is_post o)) d
| Pops (_, _, d, _) -> Some d
| _ -> None

(** val position : tracker -> int -> int **)

let position v c =
  (In_place.get v.controls.progresses c 0 0).next

(** val first_tracker : table -> tracker outcome **)

let first_tracker t =
  if Checked.leb 0 t.period
  then (match first_control t with
        | Fine k ->
          Fine { controls = k; lanes =
            (open_ledgers t (habits t) (traffic t)); unlanded =
            (open_ledgers t (fun _ -> ()) (writings t)); marks =
            (In_place.empty []) }
        | Refused why -> Refused why)
  else Refused IllFormed

(** val feed : table -> tracker -> event -> tracker outcome **)

let feed t v e =
  let (c, n) = instance_of e in
  let o = op_of t c n in
  if Checked.ltb 0 (times e)
  then (match allow t v.controls v.lanes o e with
        | Fine l ->
          (match if is_reading e
                 then check_read t v.controls v.unlanded v.marks o c n
                 else Fine v.unlanded with
           | Fine w ->
             (match match lands_at o e with
                    | Some d -> check_write t v.marks o c n d
                    | None -> Fine v.marks with
              | Fine m ->
                (match perform t v.controls o e with
                 | Fine k ->
                   Fine { controls = k; lanes = l; unlanded = w; marks = m }
                 | Refused why -> Refused why)
              | Refused why -> Refused why)
           | Refused why -> Refused why)
        | Refused why -> Refused why)
  else Refused WrongAction

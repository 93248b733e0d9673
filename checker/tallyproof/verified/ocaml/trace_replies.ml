(* What the validator tells stream.py, as JSON: why it refuses an event, and its last state. *)

open Printf
open Outcome

let row numbers = "[" ^ String.concat "," (List.map string_of_int numbers) ^ "]"

let instance events c n =
  let step, op = Trace_event.step_and_op events c n in
  [ c; step; op ]

let because why details = sprintf {|{"why":"%s"%s}|} why (String.concat "" details)

let refusal events =
  let number key = sprintf {|,"%s":%d|} key in
  let pair key (a, b) = sprintf {|,"%s":%s|} key (row [ a; b ]) in
  let count = number "count" and op c n = {|,"op":|} ^ row (instance events c n) in
  function
  | IllFormed -> because "ill-formed" []
  | OutOfTurn (c, n) -> because "out-of-turn" [ op c n ]
  | WrongAction -> because "no-action" []
  | Jammed owner -> because "jammed" [ number "client" owner ]
  | AtMost most -> because "at-most" [ count most ]
  | NotChosen -> because "not-chosen" []
  | ChosenTwice -> because "chosen-twice" []
  | InNetwork there -> because "in-network" [ count there ]
  | NotFetched -> because "not-fetched" []
  | ToFetch there -> because "to-fetch" [ count there ]
  | Overtakes (c, n) -> because "overtakes" [ op c n ]
  | NoRoom held -> because "no-room" [ count held ]
  | NotPolling -> because "not-polling" []
  | NoMessage -> because "no-message" []
  | NotOldest (c, n, all) -> because "not-oldest" [ op c n; count all ]
  | TooFew there -> because "too-few" [ count there ]
  | NotEmpty held -> because "not-empty" [ count held ]
  | FlagHolds (held, wanted) -> because "flag-holds" [ count held; number "wanted" wanted ]
  | NotQuiet (c, n) -> because "not-quiet" [ op c n ]
  | NotLanded (buffer, expected, c, n) ->
      because "not-landed" [ pair "place" buffer; pair "expected" expected; op c n ]
  | Overwritten (buffer, expected, found) ->
      because "overwritten" [ pair "place" buffer; pair "expected" expected; pair "found" found ]
  | Stale (buffer, found) -> because "stale" [ pair "place" buffer; pair "found" found ]
  | Unwaited (counter, there) -> because "unwaited" [ pair "place" counter; count there ]
  | Overflows (counter, there) -> because "overflows" [ pair "place" counter; count there ]

(* The fields of [LastState] in trace/state.py. *)
let print_state (events : Trace_event.t) (state : Control.control) =
  let table = events.table in
  let rows key each =
    let comma = ref "" in
    printf {|"%s":[|} key;
    each (fun numbers -> printf "%s%s" !comma (row numbers); comma := ",");
    print_string "],"
  in
  print_string "{";
  rows "positions" (fun put ->
      for c = 0 to table.clients - 1 do
        if Machine.active table c then
          let p = In_place.get state.progresses c 0 0 in
          let begun = p.decided > 0 || p.injected > 0 in
          let left = Control.to_inject (Machine.op_of table c p.next) p - p.injected in
          put (instance events c p.next @ [ (if begun then left else 0) ])
      done);
  rows "backlogs" (fun put ->
      state.pending |> In_place.iter (fun owner name _ ->
          List.iter (fun (waiter, count) -> put [ owner; name; waiter; count ])));
  rows "flights" (fun put ->
      state.flying |> In_place.iter (fun c n d all ->
          let unfetched = In_place.get state.unfetched c n d in
          put (instance events c n @ [ d; unfetched; all - unfetched ])));
  rows "batches" (fun put ->
      state.queues |> In_place.iter (fun d _ _ ->
          List.iter (fun ((c, n), count) -> put (instance events c n @ [ d; count ]))));
  rows "flags" (fun put ->
      state.stored |> In_place.iter (fun owner name _ ->
          Option.iter (fun value -> put [ owner; name; value ])));
  printf {|"jammed_by":%s}|} (Option.fold state.jam ~none:"null" ~some:string_of_int)

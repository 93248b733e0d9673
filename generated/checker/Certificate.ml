(* Extracted from Certificate.v by make -C proofs extract. Do not edit. *)

type 'a slice = { items : int; item : (int -> 'a) }

type stage =
| Done
| Fetched
| Arrived
| Popped

type event = { stage_of : stage; who : int; instance : int; dest : int }

(** val passed : int -> int -> event **)

let passed c n =
  { stage_of = Done; who = c; instance = n; dest = 0 }

(** val begun : int -> int -> event **)

let begun c n =
  passed c (Checked.sub n 1)

type fact = { premise_client : int; premise_instance : int; conclusion : event }

(** val premise : fact -> event **)

let premise f =
  passed f.premise_client f.premise_instance

type path = (int * int) list

type rule =
| Tight of int * int
| InTurn of int
| Needed of (int -> int option)
| Chain of path

type order_hints = { facts : fact slice; given : int;
                     rule_of : (int -> rule);
                     route : (event -> event -> path);
                     fan_out : (int -> int -> int slice);
                     target_slot : (int -> int -> int -> int);
                     relay : (event -> int); last_poll : (int -> int -> int);
                     rank : (int -> int -> int); ranks : int }

type waiter_hints = { marks : int slice; gate : (int -> int) }

type counter_hints = { increments : event slice;
                       earlier_counts : (int -> int); rate : int;
                       level : (int -> int); one_sender : bool;
                       one_lane : bool; waiters : int list;
                       waiter_info : (int -> waiter_hints) }

type flag_hints = { storers : event slice; rising : bool }

type await_hints = { since : int option; awaited : int option; latest : 
                     int; spoiler : int option }

type cuts =
| Cell of int
| Cut of int * cuts * cuts

type usage =
| Reading
| Replacing
| Adding

type member = { earliest : int; final : event }

type layer = { opens_at : (int * int); use : usage; members : member slice }

type window = { opens : int; closes : int }

type jam_hints = { posting : (int -> bool); posts_to : (int -> int -> bool);
                   lane_held : (int -> int -> bool);
                   counter_held : ((int * int) -> bool);
                   flag_held : ((int * int) -> bool) }

type certificate = { order : order_hints;
                     list_counters : (unit -> (int * int) slice);
                     counter_info : ((int * int) -> counter_hints);
                     tally : (int -> int -> int);
                     needed : (int -> int -> int);
                     list_flags : (unit -> (int * int) slice);
                     flag_info : ((int * int) -> flag_hints);
                     await_info : (int -> int -> await_hints);
                     cuts_of : ((int * int) -> cuts);
                     list_cells : (unit -> layer slice slice);
                     posts : (int -> (int * int) slice);
                     window_of : (int -> int -> window option);
                     jams : jam_hints; counter_slot : ((int * int) -> int);
                     increment_slot : (event -> int);
                     mark_slot : (int -> int -> int);
                     flag_slot : ((int * int) -> int);
                     store_slot : (event -> int);
                     visit_slot : (int -> int -> int -> int * int);
                     post_slot : (int -> int -> int) }

(** val counters : certificate -> (int * int) slice **)

let counters c =
  c.list_counters ()

(** val flags : certificate -> (int * int) slice **)

let flags c =
  c.list_flags ()

(** val cells : certificate -> layer slice slice **)

let cells c =
  c.list_cells ()

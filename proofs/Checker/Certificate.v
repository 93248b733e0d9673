(** What the checker is given beside the table. None of it is trusted: the theorem holds for every
    value of type [certificate]. Its fields are functions, so that they can search. *)

From Tallyproof Require Import Machine.

Record slice (A : Type) := { items : Z; item : Z -> A }.
Arguments items {A}.
Arguments item {A}.

(** * Order *)

(** An event is something that stays true once it is. Each stage includes the ones before it:
    the instance has completed, and all its packets for [dest] have their payload, have left the
    network, have left the FIFO. Events of negative instances are true from the start. *)
Inductive stage := Done | Fetched | Arrived | Popped.
Record event := Event { stage_of : stage; who : client; instance : Z; dest : client }.

Definition passed (c : client) (n : Z) : event := Event Done c n 0.
Definition begun (c : client) (n : Z) : event := passed c (n - 1).

(** A fact claims that the premise implies the conclusion, and likewise in every other round. *)
Record fact := { premise_client : client; premise_instance : Z; conclusion : event }.

Definition premise (f : fact) : event := passed (premise_client f) (premise_instance f).

(** Facts laid end to end: each one's index, and the round in which it is used. *)
Definition path := list (Z * Z).

Inductive rule :=
| Tight (increment cut : Z)         (* the wait needs all before the cut, and the rest need it *)
| InTurn (increment : Z)            (* it needs this one or a later one, from their one sender *)
| Needed (blocked : Z -> option Z)  (* its condition is false without the conclusion; for a wait,
                                       a round of each increment that needs the conclusion *)
| Chain (earlier : path).

Record order_hints := {
  facts : slice fact;
  given : Z;                        (* so many of the first have no rule, and are shown elsewhere *)
  rule_of : Z -> rule;
  route : event -> event -> path;
  fan_out : client -> Z -> slice client;     (* a position's targets, to spare a search of the list *)
  target_slot : client -> Z -> client -> Z;  (* where one stands among them *)
  relay : event -> Z;               (* the next instance that sends an ordered fence the same way *)
  last_poll : client -> Z -> Z;     (* the last polling instance up to this one *)
  rank : client -> Z -> Z;          (* an order in which one round can run *)
  ranks : Z }.

(** * Counters and flags

    A slice of round 0's increments or stores stands for a sequence that goes on through all rounds,
    the negative ones too. *)

Record waiter_hints := {
  marks : slice Z;                   (* the positions of its waits and resets, in order *)
  gate : Z -> Z }.                   (* an instance of the waiter that precedes the increment *)

Record counter_hints := {
  increments : slice event;          (* the landings and fetches that count here, by rank *)
  earlier_counts : Z -> Z;           (* of the increments before this one *)
  rate : Z;                          (* counts a round *)
  level : Z -> Z;                    (* a total that the counter reaches before the increment *)
  one_sender : bool;
  one_lane : bool;
  waiters : list client;
  waiter_info : client -> waiter_hints }.

Record flag_hints := {
  storers : slice event;             (* in the order in which they land *)
  rising : bool }.                   (* no store is less than the one before *)

(** The numbers of four stores, for an await of round 0. *)
Record await_hints := {
  since : option Z;                  (* has landed before it begins *)
  awaited : option Z;                (* the first after that to pass its test *)
  latest : Z;                        (* the last with an earlier rank *)
  spoiler : option Z }.              (* the first after that to fail *)

(** * Buffers *)

(** Cuts a buffer into numbered cells. *)
Inductive cuts := Cell (number : Z) | Cut (byte : Z) (lower upper : cuts).

Inductive usage := Reading | Replacing | Adding.

(** A fetch, the write of a copy, or a client's own accesses from [earliest] to [final]. *)
Record member := { earliest : Z; final : event }.

(** Accesses to a cell that may come in any order, from the time [opens_at] to the next layer's. *)
Record layer := { opens_at : Z * Z; use : usage; members : slice member }.

(** * FIFOs *)

(** Two instances of a FIFO's owner: one precedes a post, and one follows its last pop. *)
Record window := { opens : Z; closes : Z }.

(** What a message that finds a FIFO full can hold up, under [Pair]. *)
Record jam_hints := {
  posting : client -> bool;
  posts_to : client -> client -> bool;
  lane_held : client -> client -> bool;
  counter_held : place -> bool;
  flag_held : place -> bool }.

Record certificate := {
  order :> order_hints;
  list_counters : unit -> slice place;           (* those with a waiter *)
  counter_info : place -> counter_hints;
  tally : client -> Z -> Z;                      (* all that a round has waited for, after a mark *)
  needed : client -> Z -> Z;                     (* how many increments of round 0 a wait takes *)
  list_flags : unit -> slice place;              (* those with an await *)
  flag_info : place -> flag_hints;
  await_info : client -> Z -> await_hints;
  cuts_of : place -> cuts;
  list_cells : unit -> slice (slice layer);
  posts : client -> slice (client * Z);          (* by destination: client and position *)
  window_of : client -> Z -> option window;
  jams :> jam_hints;
  (* Where each thing stands in its slice. *)
  counter_slot : place -> Z;
  increment_slot : event -> Z;
  mark_slot : client -> Z -> Z;
  flag_slot : place -> Z;
  store_slot : event -> Z;
  visit_slot : client -> Z -> Z -> Z * Z;        (* a layer, counted through the rounds; a member *)
  post_slot : client -> Z -> Z }.

(** These are worked out only if they are asked for. *)
Definition counters (C : certificate) : slice place := list_counters C tt.
Definition flags (C : certificate) : slice place := list_flags C tt.
Definition cells (C : certificate) : slice (slice layer) := list_cells C tt.

(** The protocols that the theorems speak of, as tables of the machine, for every size.

    Each takes its key design decision as a parameter, so that a theorem and its counterexample
    are about one definition. [Compute] fills the positions that a client has no use for. *)

From Tallyproof Require Import Machine.

Fixpoint sum {A} (f : A -> Z) (l : list A) : Z :=
  match l with [] => 0 | x :: rest => f x + sum f rest end.

Definition how_many (l : list client) : Z := Z.of_nat (length l).

Notation whole name := {| buffer := name; bytes := None; version := 0 |}.

(** A send with no fence, flag or source. *)
Notation Plainly to packets ordered polling x accumulate counter :=
  (Send to packets ordered false polling x accumulate (Some counter) None 0 None None).

(** Unordered writes to a buffer, counted on the counter of the same name. *)
Notation Put to name packets := (Plainly to packets false false (Some (whole name)) false name).
Notation Accumulate to name packets := (Plainly to packets false false (Some (whole name)) true name).

(** One packet with no payload. *)
Notation Signal to counter ordered polling := (Plainly to 1 ordered polling None false counter).

Notation data := 0 (only parsing).
Notation flag := 1 (only parsing).
Notation ack := 2 (only parsing).

(** Some execution has a violation of this kind. *)
Definition can_commit (T : table) (v : kind) : Prop := exists s, reachable T s /\ violation T s v.

(** * Counted completion

    Clients 0 .. [senders] - 1 write to client [senders], which waits for [count] packets in all,
    reads, and lets them go on. *)
Definition gather (senders : Z) (packets : client -> Z) (count limit : Z) : table :=
  let receiver := senders in
  {| clients := senders + 1;
     size c := if c <? senders then 2 else 3;
     program c i :=
       if c <? senders then
         if i =? 0 then Put [receiver] data (packets c) else Wait (c, ack) 1 false
       else if i =? 0 then Wait (receiver, data) count false
       else if i =? 1 then Read receiver (whole data) 0
       else Signal (range senders) ack false false;
     period := 1; step_at _ _ := 0;
     depth _ := 0; start _ := 0; capacity _ := limit;
     flag_start _ := 0; flag_stride _ := 0; pressure := Network |}.

(** The graph of the counterexamples: every edge but the loops. *)
Definition others (x y : Z) : bool := negb (x =? y).

(** * Positions and forces

    Node [x] is two clients: its home, [x], and its force unit, [nodes + x]. The force unit of [y]
    has a position buffer and a counter, both named [x], for each [x] with [imports y x]. It waits
    for them all, reads them all and returns forces to each, or does the last two the other way
    round. Nothing else tells a home that it may send its next positions. *)
Section Forces.
Variables (nodes : Z) (imports : Z -> Z -> bool) (packets : client -> Z) (read_first : bool).

Definition importers (x : client) : list client :=
  map (Z.add nodes) (filter (fun y => imports y x) (range nodes)).

Definition home (x : client) (i : Z) : op :=
  if i =? 0 then Put (importers x) x (packets x)
  else if i =? 1 then Wait (x, data) (packets x * how_many (importers x)) false
  else if i =? 2 then Read x (whole data) 0
  else Clear x (whole data) 0.

Definition force_unit (c : client) (i : Z) : op :=
  let wait x := if imports (c - nodes) x then Wait (c, x) (packets x) false else Compute in
  let read x := if imports (c - nodes) x then Read c (whole x) 0 else Compute in
  let reply x := if imports (c - nodes) x then Accumulate [x] data (packets x) else Compute in
  if i <? nodes then wait i
  else if i <? 2 * nodes then (if read_first then read else reply) (i - nodes)
  else (if read_first then reply else read) (i - 2 * nodes).

Definition forces (limit : Z) : table :=
  {| clients := 2 * nodes;
     size c := if c <? nodes then 4 else 3 * nodes;
     program c i := if c <? nodes then home c i else force_unit c i;
     period := 1; step_at _ _ := 0;
     depth _ := 0; start _ := 0; capacity _ := limit;
     flag_start _ := 0; flag_stride _ := 0; pressure := Network |}.
End Forces.

(** * Migration

    Node [x] posts up to [burst] ordered messages to each [y] with [neighbour x y], and then
    multicasts a flag to them. It waits for the flags meant for it, drains its FIFO and reads.
    An acknowledgement stands for the rest of the time step, which keeps two migrations apart. *)
Section Migration.
Variables (nodes : Z) (neighbour : client -> client -> bool) (burst : Z).
Variables (flag_in_order flag_polls : bool).

Definition outward (x : client) : list client := filter (neighbour x) (range nodes).
Definition inward (y : client) : list client := filter (fun x => neighbour x y) (range nodes).

Definition migrate (x : client) (i : Z) : op :=
  if i <? nodes then if neighbour x i then Post i burst true true (whole data) else Compute
  else if i =? nodes then Signal (outward x) flag flag_in_order flag_polls
  else if i =? nodes + 1 then Wait (x, flag) (how_many (inward x)) true
  else if i =? nodes + 2 then Drain
  else if i =? nodes + 3 then Read x (whole data) 0
  else if i =? nodes + 4 then Signal (inward x) ack false true
  else Wait (x, ack) (how_many (outward x)) true.

Definition migration (fifo_depth : Z) (kind : backpressure) (limit : Z) : table :=
  {| clients := nodes; size _ := nodes + 6; program := migrate;
     period := 1; step_at _ _ := 0;
     depth _ := fifo_depth; start _ := 0; capacity _ := limit;
     flag_start _ := 0; flag_stride _ := 0; pressure := kind |}.
End Migration.

(** * Polling, in any table *)
Section Polling.
Variable T : table.

(** Some of the rules that every table has to pass when it is loaded. *)
Record well_formed : Prop := {
  depth_natural : forall d, 0 <= d < clients T -> 0 <= depth T d;
  operands_valid : forall c n, active T c = true ->
    match does (op_of T c n) with
    | Packets packets => 1 <= packets
    | Messages max => 0 <= max /\ forall d, In d (targets (op_of T c n)) -> active T d = true /\ 1 <= depth T d
    | Local _ => True
    end }.

Definition posted_to (d : client) : Prop :=
  exists c n, active T c = true /\ is_post (op_of T c n) = true /\ goes_to (op_of T c n) d = true.

Definition polls_everywhere : Prop := forall d, posted_to d ->
  (exists n, polls (op_of T d n) = true) /\
  (forall n, blocks (op_of T d n) = true -> polls (op_of T d n) = true).

(** Nothing is left in the network or in a FIFO. *)
Definition at_rest (s : state) : Prop :=
  (forall c n d, goes_to (op_of T c n) d = true -> arrived s c n d = sent s c n) /\
  (forall d, fifo s d = []).

(** The client is at a wait for more than has been sent to it, or at an await whose test fails. *)
Definition starved (s : state) (c : client) : Prop :=
  at_rest s /\ exists needs, does (op_of T c (pc s c)) = Local needs /\ ready T s c needs = false /\
    match needs with Waits _ _ | Awaits _ _ _ => True | AtOnce | Resets _ | Drains | Quiets => False end.
End Polling.

(** * The dimension-ordered all-reduce

    A torus has [dimensions shape] dimensions and [volume shape] nodes, numbered with the first
    coordinate running fastest. Each step is one all-reduce: in each dimension in turn, a node
    multicasts to its ring, itself included, waits for the whole ring, and reads. Steps take turns
    among [banks] sets of buffers and counters. *)
Definition volume (shape : list Z) : Z := fold_right Z.mul 1 shape.
Definition dimensions (shape : list Z) : Z := Z.of_nat (length shape).

Section AllReduce.
Variables (shape : list Z) (banks : Z).

Definition extent (k : Z) : Z := nth (Z.to_nat k) shape 1.
Definition stride (k : Z) : Z := volume (firstn (Z.to_nat k) shape).
Definition coordinate (k : Z) (c : client) : Z := (c / stride k) mod extent k.

(** The nodes that differ from [c] in coordinate [k] at most. *)
Definition ring (k : Z) (c : client) : list client :=
  map (fun x => c + (x - coordinate k c) * stride k) (range (extent k)).

Definition reduce (c : client) (i : Z) : op :=
  let stage := i / 3 in
  let k := stage mod dimensions shape in
  if i mod 3 =? 0 then Put (ring k c) stage 1
  else if i mod 3 =? 1 then Wait (c, stage) (extent k) false
  else Read c (whole stage) 0.

Definition all_reduce (limit : Z) : table :=
  {| clients := volume shape; size _ := 3 * (banks * dimensions shape); program := reduce;
     period := banks; step_at _ i := i / 3 / dimensions shape;
     depth _ := 0; start _ := 0; capacity _ := limit;
     flag_start _ := 0; flag_stride _ := 0; pressure := Network |}.
End AllReduce.

------------------------------- MODULE Traffic ------------------------------
(* The machine's packets: those in the network, and the messages in FIFOs. *)
EXTENDS Schedule, Network, InOrder, Fifos

(*
  A packet is one destination's copy. `round` and `op` say which operation issued it; they are
  ghosts, which no hardware carries. One with a source is not `loaded` until it has fetched.

  @typeAlias: packet = { client: Int, round: Int, op: Int, copy: $copy, loaded: Bool };
*)
Traffic_typedefs == TRUE

CONSTANTS
    \* The depth of each client's FIFO, or 0 if it has none.
    \* @type: Seq(Int);
    Depth,
    \* @type: Str;
    Backpressure

VARIABLES
    \* For each sender, the bag of its packets in flight.
    \* @type: Int -> ($packet -> Int);
    net,
    \* The messages in each FIFO, oldest first.
    \* @type: Int -> Seq($packet);
    fifo

Owners == {c \in Clients : Depth[c] > 0}

TrafficInit == net = [c \in Active |-> Idle({})] /\ fifo = [c \in Owners |-> <<>>]

Flying(c) == InFlight(net[c])

\* @type: (Int) => Set($packet);
Queued(c) == {fifo[c][i] : i \in DOMAIN fifo[c]}

\* @type: ($packet) => $op;
Origin(p) == Program[p.client][p.op]

Jamming(c) == Jams(Len(fifo[c]), Depth[c])
Jammed == \E c \in Owners : Jamming(c)

HasRoom(c) == Admits(Len(fifo[c]), Depth[c], Backpressure)

\* @type: ($packet) => Bool;
HeldInLane(p) ==
    \E q \in Flying(p.client) :
        /\ q.copy.to = p.copy.to
        /\ Earlier(q.round, q.op, p.round, p.op)
        /\ StaysBehind(Origin(p), Origin(q))

\* The round that c's packets are marked with now. MCMachine drops the idle marks.
Mark(c) == round[c]

\* One packet of c's current operation enters, with a copy for each destination.
Enter(c) ==
    LET o == Current(c)
        copies == {[client |-> c, round |-> Mark(c), op |-> pc[c],
                    copy |-> copy, loaded |-> o.reads = None] : copy \in o.copies}
    IN  net' = [net EXCEPT ![c] = Injected(@, copies, 1)]

\* @type: ($packet) => Bool;
Load(p) ==
    LET loaded == [p EXCEPT !.loaded = TRUE]
    IN  net' = [net EXCEPT ![p.client] = Injected(Trimmed(Arrived(@, p)), {loaded}, 1)]

\* @type: ($packet) => Bool;
Exit(p) == net' = [net EXCEPT ![p.client] = Trimmed(Arrived(@, p))]

\* @type: ($packet) => Bool;
Push(p) == fifo' = [fifo EXCEPT ![p.copy.to] = Append(@, p)]

Shift(c) == fifo' = [fifo EXCEPT ![c] = Tail(@)]
=============================================================================

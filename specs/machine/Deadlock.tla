------------------------------ MODULE Deadlock ------------------------------
(***************************************************************************)
(* Deadlock is a state from which no continuation lets some client         *)
(* complete an operation. Others may run on, so it is not TLC's deadlock;  *)
(* a client that is merely passed over is not stuck, so it is not a        *)
(* liveness property either. Here it is an invariant: no set of blocked    *)
(* clients is in a state that nothing can undo.                            *)
(*                                                                         *)
(* Such a state is a deadlock, whatever the bounds of the search. And if a *)
(* search ends within its bounds, every deadlock leads to one. For then it *)
(* leads to a set of states that all reach each other and no others (up to *)
(* whole rounds). Let S be the clients that complete nothing there. None   *)
(* is ever free to go on, so each is always blocked, and not at a drain. A *)
(* client outside S goes through all of its operations, again and again.   *)
(*                                                                         *)
(*  - If a jam never ends there, its owner never pops: it has no operation *)
(*    that polls, or it is in S at one that does not. Then only a store    *)
(*    that takes effect at once could free a client. StuckFor(S, TRUE).    *)
(*  - Otherwise each client in S is at a wait, an await or a quiet. All    *)
(*    that the others inject also arrives. So none of them feeds an        *)
(*    awaited counter, as nothing could lower that backlog again; and none *)
(*    stores, or has in flight, a value that would pass an await, which    *)
(*    would be enabled on its landing. No packet from S moves, as none     *)
(*    could replace it, and only a full FIFO that is never popped holds a  *)
(*    packet for ever, or those in lane behind it. StuckFor(S, FALSE).     *)
(***************************************************************************)
EXTENDS Machine

\* @type: ($op) => Set(Int);
Raises(o) == {o.done} \cup {copy.counter : copy \in o.copies}

Fed == [c \in Active |-> UNION {Raises(o) : o \in Ops(c)}]
Feeders == [k \in AllCounters |-> {c \in Active : k \in Fed[c]}]
Stored == [c \in Active |-> UNION {Flagged(o) : o \in Ops(c)}]
StoreSites ==
    [f \in AllFlags |-> Sites({c \in Active : f \in Stored[c]}, LAMBDA o : f \in Flagged(o))]
Pollers == {c \in Active : \E o \in Ops(c) : o.polls}

\* Client c never pops again, if those in S never move again.
NeverPops(c, S) == c \notin Pollers \/ (c \in S /\ ~Current(c).polls)

\* @type: ($packet, Set(Int)) => Bool;
Stranded(p, S) ==
    /\ p.loaded
    /\ \/ HeldInLane(p)
       \/ Posts(Origin(p)) /\ ~HasRoom(p.copy.to) /\ NeverPops(p.copy.to, S)

\* The operation at site s has in flight, or will store, a value that passes c's await.
\* @type: ($site, Int) => Bool;
MayRelease(s, c) ==
    LET o == Current(c)
        f == o.flag
    IN  \/ SomePasses(o.test, Value(f, NextRound(s), OpAt(s)), Stride[f], Value(f, round[c], o))
        \/ \E p \in Flying(s.client) :
              p.op = s.op /\ p.copy.flag = f /\ Satisfies(Value(f, p.round, OpAt(s)), c)

\* Nothing frees the blocked client c or moves its packets, if those in S never move again and,
\* with `jam`, the network does not either.
\* @type: (Int, Set(Int), Bool) => Bool;
Held(c, S, jam) ==
    LET o == Current(c) IN
    /\ CASE o.blocks \in {"nothing", "fifo"} -> FALSE
         [] o.blocks = "network" -> jam
         [] o.blocks = "counter" -> jam \/ Feeders[o.counter] \subseteq S
         [] o.blocks = "flag" ->
                \A s \in StoreSites[o.flag] :
                    s.client \in S \/ (jam /\ Injects(OpAt(s))) \/ ~MayRelease(s, c)
         [] o.blocks = "arrivals" -> TRUE
    /\ jam \/ \A p \in Flying(c) : Stranded(p, S)

StuckFor(S, jam) ==
    /\ S # {}
    /\ \A c \in S : Held(c, S, jam)
    /\ jam => \E c \in Owners : Jamming(c) /\ NeverPops(c, S)

Waiting == {c \in Active : Blocked(c)}

SomeStuck(jam) == \E S \in SUBSET Waiting : StuckFor(S, jam)

NoDeadlock == ~SomeStuck(FALSE) /\ ~(Jammed /\ SomeStuck(TRUE))
=============================================================================

------------------------------- MODULE Machine -------------------------------
(***************************************************************************)
(* The abstract machine, for any table. Each client runs its operations    *)
(* round after round at its own pace; nothing but those operations         *)
(* synchronises them. An execution ends at its first violation.            *)
(*                                                                         *)
(* This module is the definition, and has no bounds. Deadlock adds the     *)
(* last violation, MCMachine makes the states finite, and TraceMachine     *)
(* follows a recorded run.                                                 *)
(***************************************************************************)
EXTENDS InOrder, Counters, Versions

VARIABLES
    \* The last action, as in a trace. No action depends on it.
    \* @type: { action: Str, client: Int, round: Int, op: Int, to: Int, count: Int };
    event,
    \* "none", or the kind of violation that the last action was.
    \* @type: Str;
    violation

vars == <<round, pc, left, net, backlog, fifo, newest, newestPlain, event, violation>>

\* @type: (Str, Int, Int) => Bool;
ClientEvent(action, c, count) ==
    event' = [action |-> action, client |-> c, round |-> round[c], op |-> pc[c],
              to |-> None, count |-> count]

\* @type: (Str, $packet) => Bool;
PacketEvent(action, p) ==
    event' = [action |-> action, client |-> p.client, round |-> p.round, op |-> p.op,
              to |-> p.copy.to, count |-> 1]

(* Each of these names the violation that it would be, or else gives `otherwise`. *)

\* @type: (Int, $op, Str) => Str;
Reading(r, o, otherwise) ==
    IF Premature(o.buffer, Expected(r, o)) THEN "premature-read"
    ELSE IF Overwritten(o.buffer, Expected(r, o)) THEN "overwrite"
    ELSE otherwise

\* @type: (Int, Int, $op, Str) => Str;
Writing(b, r, o, otherwise) == IF Stale(b, r, o) THEN "stale-write" ELSE otherwise

\* @type: (Int, Str) => Str;
Counting(k, otherwise) == IF Full(k) THEN "counter-overflow" ELSE otherwise

Init ==
    /\ ScheduleInit /\ NetworkInit /\ CountersInit /\ FifosInit /\ VersionsInit
    /\ event = [action |-> "start", client |-> None, round |-> 0, op |-> 0,
                to |-> None, count |-> 0]
    /\ violation = IF StartsOverfull THEN "counter-overflow" ELSE "none"

-----------------------------------------------------------------------------
(* What a client does. *)

\* The data decides how many messages a post has, even during a jam.
Choose(c, n) ==
    /\ Current(c).kind = "post" /\ left[c] = 0 /\ n <= Current(c).count
    /\ Leave(c, n)
    /\ ClientEvent("choose", c, n)
    /\ UNCHANGED <<net, backlog, fifo, versions, violation>>

Inject(c) ==
    /\ left[c] > 0 /\ ~Jammed
    /\ Enter(c)
    /\ Leave(c, left[c] - 1)
    /\ ClientEvent("inject", c, 1)
    /\ UNCHANGED <<backlog, fifo, versions, violation>>

\* The part that all operations of one action share.
\* @type: (Int, Str) => Bool;
Perform(c, kind) ==
    /\ Complete(c)
    /\ ClientEvent(kind, c, 1)
    /\ UNCHANGED <<net, fifo>>

Wait(c) ==
    LET o == Current(c) IN
    /\ o.kind = "wait" /\ Reached(o.counter, c, o.count)
    /\ Claim(o.counter, c, o.count)
    /\ Perform(c, "wait")
    /\ UNCHANGED <<versions, violation>>

Read(c) ==
    /\ Current(c).kind = "read"
    /\ violation' = Reading(round[c], Current(c), "none")
    /\ Perform(c, "read")
    /\ UNCHANGED <<backlog, versions>>

Write(c) ==
    LET o == Current(c) IN
    /\ o.kind = "write"
    /\ violation' = Writing(o.buffer, round[c], o, "none")
    /\ Store(o.buffer, round[c], o)
    /\ Perform(c, "write")
    /\ UNCHANGED backlog

\* A clear that would be stale is an overwrite already.
Clear(c) ==
    LET o == Current(c) IN
    /\ o.kind = "clear"
    /\ violation' = Reading(round[c], o, "none")
    /\ Store(o.buffer, round[c], o)
    /\ Perform(c, "clear")
    /\ UNCHANGED backlog

Reset(c) ==
    LET o == Current(c) IN
    /\ o.kind = "reset"
    /\ violation' = IF Reached(o.counter, c, 1) THEN "lost-count" ELSE "none"
    /\ Zero(o.counter, c)
    /\ Perform(c, "reset")
    /\ UNCHANGED versions

Drain(c) ==
    /\ Current(c).kind = "drain" /\ Len(fifo[c]) = 0
    /\ Perform(c, "drain")
    /\ UNCHANGED <<backlog, versions, violation>>

Compute(c) ==
    /\ Current(c).kind = "compute"
    /\ Perform(c, "compute")
    /\ UNCHANGED <<backlog, versions, violation>>

\* The oldest message leaves the FIFO, and only then lands in its buffer.
Pop(c) ==
    /\ Current(c).polls /\ Len(fifo[c]) > 0
    /\ LET p == Head(fifo[c]) IN
       /\ violation' = Writing(p.copy.buffer, p.round, Origin(p), "none")
       /\ Store(p.copy.buffer, p.round, Origin(p))
       /\ PacketEvent("pop", p)
    /\ Shift(c)
    /\ UNCHANGED <<place, net, backlog>>

-----------------------------------------------------------------------------
(* What the network does with a packet p in flight. *)

\* @type: ($packet) => Bool;
Fetch(p) ==
    LET o == Origin(p) IN
    /\ ~p.loaded /\ ~Jammed
    /\ violation' = Reading(p.round, o, Counting(o.counter, "none"))
    /\ Increment(o.counter)
    /\ Load(p)
    /\ PacketEvent("fetch", p)
    /\ UNCHANGED <<place, fifo, versions>>

\* A counted write: buffer and counter change in one action.
\* @type: ($packet) => Bool;
Land(p) ==
    LET o == Origin(p) IN
    /\ o.kind = "send" /\ p.loaded /\ ~Jammed /\ ~HeldInLane(p)
    /\ violation' = Writing(p.copy.buffer, p.round, o, Counting(p.copy.counter, "none"))
    /\ Store(p.copy.buffer, p.round, o)
    /\ Increment(p.copy.counter)
    /\ Exit(p)
    /\ PacketEvent("land", p)
    /\ UNCHANGED <<place, fifo>>

\* @type: ($packet) => Bool;
Enqueue(p) ==
    /\ Origin(p).kind = "post" /\ Admits(p.copy.to) /\ ~Jammed /\ ~HeldInLane(p)
    /\ Push(p)
    /\ Exit(p)
    /\ PacketEvent("enqueue", p)
    /\ UNCHANGED <<place, backlog, versions, violation>>

-----------------------------------------------------------------------------
Bursts == Nat  \* TLC needs a finite set here

\* The operations that take one action, which has their name.
Instants == {"wait", "read", "write", "clear", "reset", "drain", "compute"}
Instant(c) == Wait(c) \/ Read(c) \/ Write(c) \/ Clear(c) \/ Reset(c) \/ Drain(c) \/ Compute(c)

\* A client would stop unnoticed at an operation that has no action.
ASSUME KnownKinds == \A c \in Active : \A o \in Ops(c) : o.kind \in Instants \cup {"send", "post"}

Next ==
    /\ violation = "none"
    /\ \E c \in Active :
        \/ Current(c).kind = "post" /\ \E n \in Bursts : Choose(c, n)
        \/ Inject(c) \/ Instant(c) \/ Pop(c)
        \/ \E p \in InFlight(c) : Fetch(p) \/ Land(p) \/ Enqueue(p)

Spec == Init /\ [][Next]_vars

NoPrematureRead == violation # "premature-read"
NoOverwrite == violation # "overwrite"
NoStaleWrite == violation # "stale-write"
NoLostCount == violation # "lost-count"
NoCounterOverflow == violation # "counter-overflow"
=============================================================================

------------------------------- MODULE Machine ------------------------------
(***************************************************************************)
(* The abstract machine, for any table. Each client runs its operations    *)
(* round after round at its own pace; nothing but those operations         *)
(* synchronises them. An execution ends at its first violation.            *)
(*                                                                         *)
(* Source: docs/semantics.md explains it, and the modules in mechanisms/   *)
(* name theirs. Omits data, time, and operations that run only once.       *)
(*                                                                         *)
(* This module is the definition, and has no bounds. Deadlock adds the     *)
(* last violation, MCMachine makes the states finite, and TraceMachine     *)
(* follows a recorded run.                                                 *)
(***************************************************************************)
EXTENDS Signals, Memory

VARIABLES
    \* The last action, as in a trace. No action depends on it.
    \* @type: { action: Str, client: Int, round: Int, op: Int, to: Int, count: Int };
    event,
    \* "none", or the kind of violation that the last action was.
    \* @type: Str;
    violation

vars == <<round, pc, left, net, fifo, backlog, flag, newest, newestPlain, event, violation>>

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
    IF Premature(r, o) THEN "premature-read"
    ELSE IF Overwritten(r, o) THEN "overwrite"
    ELSE otherwise

\* @type: (Int, Int, $op, Str) => Str;
Writing(b, r, o, otherwise) == IF Stale(b, r, o) THEN "stale-write" ELSE otherwise

\* @type: (Int, Str) => Str;
Counting(k, otherwise) == IF Full(k) THEN "counter-overflow" ELSE otherwise

Init ==
    /\ ScheduleInit /\ TrafficInit /\ SignalsInit /\ MemoryInit
    /\ event = [action |-> "start", client |-> None, round |-> 0, op |-> 0,
                to |-> None, count |-> 0]
    /\ violation = IF StartsOverfull THEN "counter-overflow" ELSE "none"

-----------------------------------------------------------------------------
(* What a client does. *)

\* Whether client c's await would pass, were this value in the flag.
Satisfies(value, c) ==
    Passes(Current(c).test, value, Value(Current(c).flag, round[c], Current(c)))

\* Client c cannot now inject for its operation, or complete it.
Blocked(c) ==
    LET o == Current(c) IN
    CASE o.blocks = "nothing" -> FALSE
      [] o.blocks = "network" -> left[c] > 0 /\ Jammed
      [] o.blocks = "counter" -> ~Reached(backlog[o.counter][c], o.count)
      [] o.blocks = "fifo" -> Len(fifo[c]) > 0
      [] o.blocks = "flag" -> ~Satisfies(flag[o.flag], c)
      [] o.blocks = "arrivals" -> Flying(c) # {}

\* The data decides how many messages a post has, even during a jam.
Choose(c, n) ==
    /\ Posts(Current(c)) /\ left[c] = 0 /\ n <= Current(c).count
    /\ Leave(c, n)
    /\ ClientEvent("choose", c, n)
    /\ UNCHANGED <<net, fifo, backlog, flag, labels, violation>>

Inject(c) ==
    /\ left[c] > 0 /\ ~Blocked(c)
    /\ Enter(c)
    /\ Leave(c, left[c] - 1)
    /\ ClientEvent("inject", c, 1)
    /\ UNCHANGED <<fifo, backlog, flag, labels, violation>>

\* The part that all operations of one action share.
\* @type: (Int, Str) => Bool;
Perform(c, kind) ==
    /\ Current(c).kind = kind /\ ~Blocked(c)
    /\ Complete(c)
    /\ ClientEvent(kind, c, 1)
    /\ UNCHANGED <<net, fifo>>

\* An operation that changes nothing, once it is not blocked.
\* @type: (Int, Str) => Bool;
Pass(c, kind) == Perform(c, kind) /\ UNCHANGED <<backlog, flag, labels, violation>>

Drain(c) == Pass(c, "drain")
Compute(c) == Pass(c, "compute")
Await(c) == Pass(c, "await")
Quiet(c) == Pass(c, "quiet")

Wait(c) ==
    /\ Perform(c, "wait")
    /\ Claim(Current(c).counter, c, Current(c).count)
    /\ UNCHANGED <<flag, labels, violation>>

Reset(c) ==
    /\ Perform(c, "reset")
    /\ violation' = IF Reached(backlog[Current(c).counter][c], 1) THEN "lost-count" ELSE "none"
    /\ Zero(Current(c).counter, c)
    /\ UNCHANGED <<flag, labels>>

Store(c) ==
    /\ Perform(c, "store")
    /\ Signal(Current(c).flag, round[c], Current(c))
    /\ UNCHANGED <<backlog, labels, violation>>

Read(c) ==
    /\ Perform(c, "read")
    /\ violation' = Reading(round[c], Current(c), "none")
    /\ UNCHANGED <<backlog, flag, labels>>

Write(c) ==
    /\ Perform(c, "write")
    /\ violation' = Writing(Current(c).writes, round[c], Current(c), "none")
    /\ Deposit(Current(c).writes, round[c], Current(c))
    /\ UNCHANGED <<backlog, flag>>

\* A clear that would be stale is an overwrite already.
Clear(c) ==
    /\ Perform(c, "clear")
    /\ violation' = Reading(round[c], Current(c), "none")
    /\ Deposit(Current(c).writes, round[c], Current(c))
    /\ UNCHANGED <<backlog, flag>>

\* The oldest message leaves the FIFO, and only then lands in its buffer.
Pop(c) ==
    /\ Current(c).polls /\ Len(fifo[c]) > 0
    /\ LET p == Head(fifo[c]) IN
       /\ violation' = Writing(p.copy.buffer, p.round, Origin(p), "none")
       /\ Deposit(p.copy.buffer, p.round, Origin(p))
       /\ PacketEvent("pop", p)
    /\ Shift(c)
    /\ UNCHANGED <<place, net, backlog, flag>>

-----------------------------------------------------------------------------
(* What the network does with a packet p in flight. *)

\* @type: ($packet) => Bool;
Fetch(p) ==
    LET o == Origin(p) IN
    /\ ~p.loaded /\ ~Jammed
    /\ violation' = Reading(p.round, o, Counting(o.done, "none"))
    /\ Increment(o.done)
    /\ Load(p)
    /\ PacketEvent("fetch", p)
    /\ UNCHANGED <<place, fifo, flag, labels>>

\* Buffer, counter and flag change in one action.
\* @type: ($packet) => Bool;
Land(p) ==
    LET o == Origin(p) IN
    /\ ~Posts(o) /\ p.loaded /\ ~Jammed /\ ~HeldInLane(p)
    /\ violation' = Writing(p.copy.buffer, p.round, o, Counting(p.copy.counter, "none"))
    /\ Deposit(p.copy.buffer, p.round, o)
    /\ Increment(p.copy.counter)
    /\ Signal(p.copy.flag, p.round, o)
    /\ Exit(p)
    /\ PacketEvent("land", p)
    /\ UNCHANGED <<place, fifo>>

\* @type: ($packet) => Bool;
Enqueue(p) ==
    /\ Posts(Origin(p)) /\ HasRoom(p.copy.to) /\ ~Jammed /\ ~HeldInLane(p)
    /\ Push(p)
    /\ Exit(p)
    /\ PacketEvent("enqueue", p)
    /\ UNCHANGED <<place, backlog, flag, labels, violation>>

-----------------------------------------------------------------------------
Bursts == Nat  \* TLC needs a finite set here

\* The operations that take one action, which has their name.
Instants ==
    {"wait", "read", "write", "clear", "reset", "drain", "compute", "store", "await", "quiet"}
Instant(c) ==
    \/ Wait(c) \/ Read(c) \/ Write(c) \/ Clear(c) \/ Reset(c)
    \/ Drain(c) \/ Compute(c) \/ Store(c) \/ Await(c) \/ Quiet(c)

\* A client would stop unnoticed at an operation that has no action.
ASSUME KnownKinds == \A c \in Active : \A o \in Ops(c) : o.kind \in Instants \cup {"send", "post"}

Next ==
    /\ violation = "none"
    /\ \E c \in Active :
        \/ Posts(Current(c)) /\ \E n \in Bursts : Choose(c, n)
        \/ Inject(c) \/ Instant(c) \/ Pop(c)
        \/ \E p \in Flying(c) : Fetch(p) \/ Land(p) \/ Enqueue(p)

Spec == Init /\ [][Next]_vars

\* @type: ($packet) => Bool;
IsPacket(p) == p.client \in Active /\ p.op \in DOMAIN Program[p.client] /\ p.copy \in Origin(p).copies

TypeOK ==
    /\ round \in [Active -> Nat] /\ left \in [Active -> Nat] /\ flag \in [AllFlags -> Int]
    /\ \A c \in Active : /\ pc[c] \in DOMAIN Program[c]
                         /\ \A p \in DOMAIN net[c] : IsPacket(p) /\ p.client = c /\ net[c][p] > 0
    /\ \A c \in Owners : \A p \in Queued(c) : IsPacket(p) /\ p.copy.to = c
    /\ \A k \in AllCounters : backlog[k] \in [Waiters[k] -> Nat]
    /\ \A b \in Buffers : {newest[b], newestPlain[b]} \subseteq [Ranges[b] -> Int]
    /\ violation \in {"none", "premature-read", "overwrite", "stale-write", "lost-count",
                      "counter-overflow"}

THEOREM Spec => []TypeOK

\* Whether these hold depends on the table.
NoPrematureRead == violation # "premature-read"
NoOverwrite == violation # "overwrite"
NoStaleWrite == violation # "stale-write"
NoLostCount == violation # "lost-count"
NoCounterOverflow == violation # "counter-overflow"
=============================================================================

------------------------------ MODULE Schedule ------------------------------
(***************************************************************************)
(* A schedule table, and how far each client has come in it.               *)
(*                                                                         *)
(* Clients, buffers, counters and flags are numbered from 1 across the     *)
(* machine. The table is assumed to be well formed. Sizes, places and      *)
(* times are omitted: nothing depends on them.                             *)
(***************************************************************************)
EXTENDS Integers, Sequences

(*
  An operation has the same fields whatever its kind. Only Machine looks at the kind.

    phase           the step of the round that it belongs to, from 0
    blocks          what can hold it up: "nothing", "network", "counter", "fifo", "flag", "arrivals"
    polls           whether the client pops its FIFO while it is here
    count           arrivals to wait for, packets to send, or the most messages to post
    reads           the buffer that it reads, or that its packets fetch from,
                    with its `lag`, `readVersion` and `readRange`
    writes          the buffer that it writes at once
    sort            of that write, or its packets': "plain", "accumulating", "message" or "zeros",
                    with its `version` and `range`
    counter, done   the counter that it waits on or resets, and the one that a fetch raises
    flag            the flag that it awaits, by `test`, or stores in at once
    value           what it awaits or stores, or its packets store
    copies          each destination of its packets, and what a packet changes there
    ordered, fence  what its packets stay behind

  @typeAlias: range = { first: Int, end: Int };
  @typeAlias: copy = { to: Int, buffer: Int, counter: Int, flag: Int };
  @typeAlias: op = { kind: Str, phase: Int, blocks: Str, polls: Bool, count: Int,
                     reads: Int, lag: Int, readVersion: Int, readRange: $range,
                     writes: Int, sort: Str, version: Int, range: $range,
                     counter: Int, done: Int, flag: Int, test: Str, value: Int,
                     copies: Set($copy), ordered: Bool, fence: Bool };
  @typeAlias: site = { client: Int, op: Int };
*)
Schedule_typedefs == TRUE

CONSTANTS
    \* The number of steps in a round.
    \* @type: Int;
    Period,
    \* Each client's operations for one round. A passive client has none.
    \* @type: Seq(Seq($op));
    Program

VARIABLES
    \* The rounds that each active client has completed.
    \* @type: Int -> Int;
    round,
    \* Which of its operations it is at.
    \* @type: Int -> Int;
    pc,
    \* The packets that it has left to inject there. For a post, 0 until it has chosen.
    \* @type: Int -> Int;
    left

\* @type: <<Int -> Int, Int -> Int, Int -> Int>>;
place == <<round, pc, left>>

None == 0  \* no buffer, counter, flag or client
Clients == DOMAIN Program
Active == {c \in Clients : Len(Program[c]) > 0}

\* @type: (Int) => Set($op);
Ops(c) == {Program[c][i] : i \in DOMAIN Program[c]}

\* @type: (Int) => $op;
Current(c) == Program[c][pc[c]]

\* @type: ($site) => $op;
OpAt(s) == Program[s.client][s.op]

\* Where these clients have an operation that passes the test.
\* @type: (Set(Int), $op => Bool) => Set($site);
Sites(clients, Test(_)) ==
    UNION {{[client |-> c, op |-> i] : i \in {i \in DOMAIN Program[c] : Test(Program[c][i])}} :
           c \in clients}

\* @type: (Int, $op) => Int;
Step(r, o) == r * Period + o.phase

\* The round in which the operation at site s will next be completed.
\* @type: ($site) => Int;
NextRound(s) == IF s.op >= pc[s.client] THEN round[s.client] ELSE round[s.client] + 1

\* @type: ($op) => Bool;
Injects(o) == o.blocks = "network"

\* The data chooses how many it injects, and they go through a FIFO.
\* @type: ($op) => Bool;
Posts(o) == o.sort = "message"

\* @type: ($op) => Int;
Packets(o) == IF Injects(o) /\ ~Posts(o) THEN o.count ELSE 0

ScheduleInit ==
    /\ round = [c \in Active |-> 0]
    /\ pc = [c \in Active |-> 1]
    /\ left = [c \in Active |-> Packets(Program[c][1])]

Complete(c) ==
    LET last == pc[c] = Len(Program[c])
        next == IF last THEN 1 ELSE pc[c] + 1
    IN  /\ round' = IF last THEN [round EXCEPT ![c] = @ + 1] ELSE round
        /\ pc' = [pc EXCEPT ![c] = next]
        /\ left' = [left EXCEPT ![c] = Packets(Program[c][next])]

\* With nothing left to inject, a send or post is complete in the same action.
Leave(c, packets) ==
    IF packets = 0
    THEN Complete(c)
    ELSE left' = [left EXCEPT ![c] = packets] /\ UNCHANGED <<round, pc>>
=============================================================================

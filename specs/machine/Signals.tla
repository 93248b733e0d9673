------------------------------- MODULE Signals ------------------------------
(***************************************************************************)
(* The machine's counters and flags. Each client that waits on a counter   *)
(* keeps its own tally, so a counter that nobody waits on is omitted.      *)
(***************************************************************************)
EXTENDS Schedule, Counters, Flags

CONSTANTS
    \* Each counter's value at the start, and the most that a waiter may have pending there.
    \* @type: Seq(Int);
    Start,
    \* @type: Seq(Int);
    Capacity,
    \* Each flag's value at the start, and its stride.
    \* @type: Seq(Int);
    FlagStart,
    \* @type: Seq(Int);
    Stride

VARIABLES
    \* For each counter and waiting client: start + arrivals - what it has waited for.
    \* @type: Int -> (Int -> Int);
    backlog,
    \* @type: Int -> Int;
    flag

AllCounters == DOMAIN Start
AllFlags == DOMAIN Stride
Awaited == [c \in Active |-> {o.counter : o \in Ops(c)}]
Waiters == [k \in AllCounters |-> {c \in Active : k \in Awaited[c]}]

SignalsInit ==
    /\ backlog = [k \in AllCounters |-> [c \in Waiters[k] |-> Start[k]]]
    /\ flag = [f \in AllFlags |-> FlagStart[f]]

StartsOverfull == \E k \in AllCounters : Waiters[k] # {} /\ Overflows(Start[k], Capacity[k])

Full(k) == k # None /\ \E c \in Waiters[k] : Overflows(Counted(backlog[k][c]), Capacity[k])

Increment(k) ==
    backlog' = IF k = None THEN backlog
               ELSE [backlog EXCEPT ![k] = [c \in Waiters[k] |-> Counted(backlog[k][c])]]

Claim(k, c, count) == backlog' = [backlog EXCEPT ![k][c] = Claimed(@, count)]

\* Only a counter's one waiter may reset it.
Zero(k, c) == backlog' = [backlog EXCEPT ![k][c] = 0]

\* What operation o stores in flag f, or awaits there, in round r.
\* @type: (Int, Int, $op) => Int;
Value(f, r, o) == ValueIn(r, o.value, Stride[f])

\* @type: (Int, Int, $op) => Bool;
Signal(f, r, o) == flag' = IF f = None THEN flag ELSE [flag EXCEPT ![f] = Value(f, r, o)]

\* @type: ($op) => Set(Int);
Flagged(o) ==
    IF o.blocks = "flag" THEN {} ELSE ({o.flag} \cup {copy.flag : copy \in o.copies}) \ {None}
=============================================================================

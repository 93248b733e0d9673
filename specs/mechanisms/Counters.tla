------------------------------ MODULE Counters ------------------------------
(***************************************************************************)
(* Counted completion. An arrival adds one to a counter, which does not    *)
(* know what arrived, and a wait passes once enough have come. Only the    *)
(* backlog matters: the start value and the arrivals, less what was waited *)
(* for.                                                                    *)
(*                                                                         *)
(* Source: Anton's counted remote writes, in Dror et al. (SC10). Omits the *)
(* counter's own value, and so how it wraps.                               *)
(***************************************************************************)
EXTENDS Integers

Counted(backlog) == backlog + 1

Reached(backlog, count) == backlog >= count

Claimed(backlog, count) == backlog - count

\* Past its capacity, a counter can no longer tell a waiter how many have come.
Overflows(backlog, capacity) == backlog > capacity
=============================================================================

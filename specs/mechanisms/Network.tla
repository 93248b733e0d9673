------------------------------- MODULE Network ------------------------------
(***************************************************************************)
(* The out-of-order network. It loses nothing, and any packet in flight    *)
(* may be the next to arrive, also from a client to itself. So it is a     *)
(* bag: a function from each packet to how many like it are in flight.     *)
(*                                                                         *)
(* Source: Anton's network, in Dror et al. (SC10). Omits routes, links and *)
(* delays: every real network is a special case.                           *)
(***************************************************************************)
EXTENDS Integers

\* @type: (Set(p)) => (p -> Int);
Idle(packets) == [p \in packets |-> 0]

\* Those that may arrive next.
\* @type: (p -> Int) => Set(p);
InFlight(bag) == {p \in DOMAIN bag : bag[p] > 0}

\* The bag once n of each of these packets have entered.
\* @type: (p -> Int, Set(p), Int) => (p -> Int);
Injected(bag, packets, n) ==
    [p \in DOMAIN bag \cup packets |->
        (IF p \in DOMAIN bag THEN bag[p] ELSE 0) + (IF p \in packets THEN n ELSE 0)]

\* @type: (p -> Int, p) => (p -> Int);
Arrived(bag, p) == [bag EXCEPT ![p] = @ - 1]

\* The same bag with no entry of 0, for packets that never come again.
\* @type: (p -> Int) => (p -> Int);
Trimmed(bag) == [p \in InFlight(bag) |-> bag[p]]
=============================================================================

------------------------------- MODULE MDStep -------------------------------
(***************************************************************************)
(* Time steps of molecular dynamics, with no barrier and no handshake.     *)
(* Every action here is an action of one of three protocols:               *)
(*                                                                         *)
(*   BufferReuse   positions out and forces back, in every step            *)
(*   AllReduce     a global sum, every ReduceEvery steps                   *)
(*   Migration     every MigrateEvery steps                                *)
(*                                                                         *)
(* This module adds only the order in which a node takes part in them,     *)
(* where it polls, and that a full FIFO jams all three. Every buffer and   *)
(* counter has one copy, which neither AllReduce nor Migration could       *)
(* repeat with alone: the exchange of forces keeps one step's from the     *)
(* next.                                                                   *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Assumes that all nodes are        *)
(* neighbours, and that each has a pair-interaction unit (HTIS) that runs  *)
(* on its own. Omits bonded and long-range forces, which are further       *)
(* exchanges of the first kind.                                            *)
(***************************************************************************)
EXTENDS Integers, Sequences, FiniteSets

CONSTANTS Shape, \* the size of each dimension of the torus
          Atoms,
          Home,  \* each atom's first node
          Steps, ReduceEvery, MigrateEvery,
          Depth, \* of each FIFO
          Polls, \* the phases in which a node polls its FIFO
          Bug    \* "short-wait": a node waits for one force packet too few
                 \* "no-sum-wait": it does not wait for the others' terms
                 \* "unordered":  a flag may overtake atoms

ASSUME Bug \in {"none", "short-wait", "no-sum-wait", "unordered"}

VARIABLES begun, step, computed, outbound, positionCount, forces, inbound, forceCount, applied,
          round, waiting, sum, results, network, memory, count,
          pc, held, flying, fifo, popped, flags, counter,
          migrations, \* how many each node has completed
          listed,     \* ghost: the atoms in the positions that each node last sent
          owned       \* ghost: those, as an HTIS last saw them

Reduce == INSTANCE AllReduce WITH Reductions <- Steps, Copies <- 1,
                                  Bug <- IF Bug = "no-sum-wait" THEN "no-wait" ELSE "none"
Nodes == Reduce!Nodes
Links == {l \in Nodes \X Nodes : l[1] # l[2]}

Exchange == INSTANCE BufferReuse WITH
                Homes <- Nodes, Users <- Nodes, Packets <- 1, Replies <- [n \in Nodes |-> 1],
                Target <- Cardinality(Nodes) - (IF Bug = "short-wait" THEN 1 ELSE 0)

Migrate == INSTANCE Migration WITH Reach <- "network", Fenced <- FALSE,
                                   Bug <- IF Bug = "unordered" THEN Bug ELSE "none"

exchange == <<begun, step, computed, outbound, positionCount, forces, inbound, forceCount, applied>>
reduce == <<round, waiting, sum, results, network, memory, count>>
migrate == <<pc, held, flying, fifo, popped, flags, counter, migrations>>
ghosts == <<listed, owned>>
vars == <<exchange, reduce, migrate, ghosts>>

\* After a step's forces come its reduction and its migration, if it has them.
Reducing(n) == Len(results[n]) < step[n] \div ReduceEvery
Migrating(n) == ~Reducing(n) /\ migrations[n] < step[n] \div MigrateEvery

Phase(n) == CASE Reducing(n) -> IF waiting[n] THEN "sum" ELSE "share"
              [] Migrating(n) -> pc[n]
              [] OTHER -> IF begun[n] > step[n] THEN "forces" ELSE "send"

Flowing == ~Migrate!Jammed

Init == /\ Exchange!Init /\ Reduce!Init /\ Migrate!Init
        /\ migrations = [n \in Nodes |-> 0]
        /\ listed = held
        /\ owned = held

Exchanges ==
    \/ \E n \in Nodes :
          \/ /\ Phase(n) = "send" /\ Flowing /\ Exchange!SendPositions(n)
             /\ listed' = [listed EXCEPT ![n] = held[n]] /\ UNCHANGED owned
          \/ Flowing /\ Exchange!Compute(n) /\ owned' = listed /\ UNCHANGED listed
          \/ Exchange!Integrate(n) /\ UNCHANGED ghosts
    \/ Flowing /\ Exchange!Deliver /\ UNCHANGED ghosts

Reduces ==
    \/ \E n \in Nodes : Reducing(n) /\ ((Flowing /\ Reduce!Multicast(n)) \/ Reduce!Combine(n))
    \/ Flowing /\ \E p \in Reduce!InFlight(network) : Reduce!Deliver(p)

Migrates ==
    \/ \E n \in Nodes :
          \/ Migrating(n) /\ Migrate!Proceed(n) /\ UNCHANGED migrations
          \/ Phase(n) \in Polls /\ (\E a \in Atoms : Migrate!Pop(n, a)) /\ UNCHANGED migrations
          \/ Migrate!Rearm(n) /\ migrations' = [migrations EXCEPT ![n] = @ + 1]
    \/ Migrate!Deliver /\ UNCHANGED migrations

Next == \/ Exchanges /\ UNCHANGED <<reduce, migrate>>
        \/ Reduces /\ UNCHANGED <<exchange, migrate, ghosts>>
        \/ Migrates /\ UNCHANGED <<exchange, reduce, ghosts>>

\* Fairness: the work is finite, so it is enough that the system does not halt.
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ Exchange!TypeOK /\ Reduce!TypeOK /\ Migrate!TypeOK
          /\ migrations \in [Nodes -> 0..Steps]
          /\ {listed, owned} \subseteq [Nodes -> SUBSET Atoms]

\* No atom is on its way to a node that is computing without it.
NoStraggler == \A n \in Nodes : Phase(n) = "send" =>
                   fifo[n] = {} /\ popped[n] = {} /\ \A l \in Migrate!Into(n) : flying[l] = {}

AllStepsRun == <>(\A n \in Nodes : step[n] = Steps /\ Phase(n) = "send")

\* The whole achieves what its parts do.
Owners == INSTANCE Ownership
RefinesLockstep == Exchange!RefinesLockstep
RefinesGlobalSum == Reduce!RefinesGlobalSum
RefinesOwnership == Owners!Spec

Correct == /\ Bug = "none"
           /\ \/ {"forces", "share", "sum", "post", "wait", "drain"} \subseteq Polls
              \/ "drain" \in Polls /\ Cardinality(Atoms) <= Depth

THEOREM Correct /\ Spec => [](TypeOK /\ NoStraggler)
THEOREM Correct /\ Spec => AllStepsRun
THEOREM Correct /\ Spec => RefinesLockstep /\ RefinesGlobalSum /\ RefinesOwnership
=============================================================================

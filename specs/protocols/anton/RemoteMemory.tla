---------------------------- MODULE RemoteMemory ----------------------------
(***************************************************************************)
(* Counted remote writes as a part for larger protocols.  A packet names a *)
(* buffer and a counter at its destination, and fills the slot that the    *)
(* buffer keeps for its sender.  CountedWrite shows why storing and        *)
(* counting may be one action.                                             *)
(***************************************************************************)
EXTENDS Network, Counters

CONSTANTS Nodes, Buffers, CounterNames,
          Blank    \* what a slot holds before it is first written
VARIABLES network, \* the bag of packets in flight
          memory,  \* memory[node][buffer][sender]
          count    \* count[node][counter]: arrivals not yet waited for

Packet(from, to, buffer, counter, data) ==
    [from |-> from, to |-> to, buffer |-> buffer, counter |-> counter, data |-> data]

InitMemory == /\ network = Idle({})
              /\ memory = [n \in Nodes |-> [b \in Buffers |-> [m \in Nodes |-> Blank]]]
              /\ count = [n \in Nodes |-> [c \in CounterNames |-> 0]]

Send(packets) == network' = Injected(network, packets, 1)

Land(p) == /\ network' = Trimmed(Arrived(network, p))
           /\ memory' = [memory EXCEPT ![p.to][p.buffer][p.from] = p.data]
           /\ count' = [count EXCEPT ![p.to][p.counter] = Counted(@)]

Wait(node, counter, target) ==
    /\ Reached(count[node][counter], target)
    /\ count' = [count EXCEPT ![node][counter] = Claimed(@, target)]
=============================================================================

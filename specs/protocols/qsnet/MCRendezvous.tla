---------------------------- MODULE MCRendezvous ----------------------------
(***************************************************************************)
(* Processor a sends twice to the hot spot and once to b.  Then b passes   *)
(* on to c, and c to d: none of these three ever talks to the hot spot.    *)
(***************************************************************************)
EXTENDS Rendezvous

Message(from, to, after) == [from |-> from, to |-> to, after |-> after]

Chain == << Message("a", "hot", {}), Message("a", "hot", {}), Message("a", "b", {}),
            Message("b", "c", {3}), Message("c", "d", {4}) >>

\* The far end of the cascade.
FarEndIsServed == <>(5 \in Received)

THEOREM Program = Chain /\ HotSpots = {"hot"} /\ Correct /\ Spec => FarEndIsServed

\* Reachable: the chain completes while a send to the hot spot is still blocked.
NothingPasses == ~(5 \in Received /\ stage[2] = "queued" /\ Blocked(2))
=============================================================================

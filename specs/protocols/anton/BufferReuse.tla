---------------------------- MODULE BufferReuse ----------------------------
(***************************************************************************)
(* Reusing buffers with no handshake. In every step each home node         *)
(* multicasts positions to the users, and each user writes forces back,    *)
(* always to the same buffers. The data itself says when they are free: a  *)
(* home that has all forces knows that every user is done with its         *)
(* positions, and a user that has new positions knows that the homes are   *)
(* done with the forces.                                                   *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Assumes counted writes that store *)
(* and count in one action. A buffer holds garbage while any packet is on  *)
(* its way to it, which covers every order of arrival. Omits the values:   *)
(* data is its label, the number of its step.                              *)
(***************************************************************************)
EXTENDS FiniteSets, Network, Counters, Versions

CONSTANTS
    \* @type: Set(Int);
    Homes,
    \* @type: Set(Int);
    Users,
    \* @type: Int;
    Steps,
    \* Packets of positions from a home in a step.
    \* @type: Int;
    Packets,
    \* Packets of forces from each user to a home. At least 1, even if it has none.
    \* @type: Int -> Int;
    Replies,
    \* What a home waits for. It must be the sum of Replies.
    \* @type: Int;
    Target

VARIABLES
    \* The steps that each home has begun, and those it has integrated.
    \* @type: Int -> Int;
    begun,
    \* @type: Int -> Int;
    step,
    \* The steps that each user has computed.
    \* @type: Int -> Int;
    computed,
    \* The packets of positions in flight, by <<home, user>>, and each user's one counter of them.
    \* @type: <<Int, Int>> -> Int;
    outbound,
    \* @type: Int -> Int;
    positionCount,
    \* The forces that each user last sent, their packets in flight, and each home's counter.
    \* @type: Int -> Int;
    forces,
    \* @type: <<Int, Int>> -> Int;
    inbound,
    \* @type: Int -> Int;
    forceCount,
    \* Each user's forces with which each home last integrated.
    \* @type: <<Int, Int>> -> Int;
    applied

vars == <<begun, step, computed, outbound, positionCount, forces, inbound, forceCount, applied>>

Pairs == Homes \X Users
Garbage == -1

\* What a read of step t finds in a pair's buffer, given the last data sent and the bag in flight.
\* @type: (Int, Int, <<Int, Int>> -> Int, <<Int, Int>>) => Int;
Found(t, last, bag, pair) ==
    IF Needs(t, last + 1) \/ pair \in InFlight(bag) \/ Superseded(t, last) THEN Garbage ELSE t

Init == /\ begun = [h \in Homes |-> 0]
        /\ step = [h \in Homes |-> 0]
        /\ computed = [u \in Users |-> 0]
        /\ outbound = Idle(Pairs)
        /\ positionCount = [u \in Users |-> 0]
        /\ forces = [u \in Users |-> 0]
        /\ inbound = Idle(Pairs)
        /\ forceCount = [h \in Homes |-> 0]
        /\ applied = [p \in Pairs |-> 0]

SendPositions(h) ==
    /\ begun[h] = step[h] /\ step[h] < Steps
    /\ begun' = [begun EXCEPT ![h] = @ + 1]
    /\ outbound' = Injected(outbound, {h} \X Users, Packets)
    /\ UNCHANGED <<step, computed, positionCount, forces, inbound, forceCount, applied>>

\* @type: <<Int, Int>> => Bool;
LandPosition(p) ==
    /\ outbound' = Arrived(outbound, p)
    /\ positionCount' = [positionCount EXCEPT ![p[2]] = Counted(@)]
    /\ UNCHANGED <<begun, step, computed, forces, inbound, forceCount, applied>>

Compute(u) ==
    LET t == computed[u] + 1
        all == Cardinality(Homes) * Packets
        fresh == \A h \in Homes : Found(t, begun[h], outbound, <<h, u>>) = t
    IN  /\ Reached(positionCount[u], all)
        /\ positionCount' = [positionCount EXCEPT ![u] = Claimed(@, all)]
        /\ computed' = [computed EXCEPT ![u] = t]
        /\ forces' = [forces EXCEPT ![u] = IF fresh THEN t ELSE Garbage]
        /\ inbound' = Injected(inbound, Homes \X {u}, Replies[u])
        /\ UNCHANGED <<begun, step, outbound, forceCount, applied>>

\* @type: <<Int, Int>> => Bool;
LandForce(p) ==
    /\ inbound' = Arrived(inbound, p)
    /\ forceCount' = [forceCount EXCEPT ![p[1]] = Counted(@)]
    /\ UNCHANGED <<begun, step, computed, outbound, positionCount, forces, applied>>

Integrate(h) ==
    /\ begun[h] > step[h] /\ Reached(forceCount[h], Target)
    /\ forceCount' = [forceCount EXCEPT ![h] = Claimed(@, Target)]
    /\ step' = [step EXCEPT ![h] = @ + 1]
    /\ applied' = [p \in Pairs |->
                       IF p[1] = h THEN Found(begun[h], forces[p[2]], inbound, p) ELSE applied[p]]
    /\ UNCHANGED <<begun, computed, outbound, positionCount, forces, inbound>>

Deliver == \/ \E p \in InFlight(outbound) : LandPosition(p)
           \/ \E p \in InFlight(inbound) : LandForce(p)

Next == \/ Deliver
        \/ \E h \in Homes : SendPositions(h) \/ Integrate(h)
        \/ \E u \in Users : Compute(u)

\* Fairness: the work is finite, so it is enough that the system does not halt.
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ begun \in [Homes -> Nat]
          /\ step \in [Homes -> Nat]
          /\ computed \in [Users -> Nat]
          /\ outbound \in [Pairs -> Nat]
          /\ positionCount \in [Users -> Nat]
          /\ forces \in [Users -> Int]
          /\ inbound \in [Pairs -> Nat]
          /\ forceCount \in [Homes -> Nat]
          /\ applied \in [Pairs -> Int]

\* Positions are never sent to a user that has yet to read the last ones.
NoOverwrite == \A h \in Homes, u \in Users : ~Superseded(computed[u] + 1, begun[h])

FreshForces == \A p \in Pairs : applied[p] = step[p[1]]

AllStepsRun == <>(\A h \in Homes : step[h] = Steps)

Abstract == INSTANCE Lockstep WITH Nodes <- Homes, Sources <- Users,
                                   seen <- [h \in Homes |-> [u \in Users |-> applied[<<h, u>>]]]
RefinesLockstep == Abstract!Spec

Correct == /\ Homes # {} /\ Users # {} /\ Packets >= 1 /\ \A u \in Users : Replies[u] >= 1
           /\ Target = Cardinality(UNION {{u} \X (1..Replies[u]) : u \in Users})

THEOREM Correct /\ Spec => [](TypeOK /\ NoOverwrite /\ FreshForces)
THEOREM Correct /\ Spec => AllStepsRun
THEOREM Correct /\ Spec => RefinesLockstep
=============================================================================

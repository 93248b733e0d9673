-------------------------------- MODULE Torus --------------------------------
(***************************************************************************)
(* The network underneath: a torus whose links have finite buffers. A      *)
(* packet moves only into a free slot, so a ring that fills up with        *)
(* packets that all want to go on is stuck for ever. Bubble flow control   *)
(* lets a packet enter a ring only if it leaves a slot free behind it.     *)
(* Then each ring can always move, and routing the dimensions in order     *)
(* keeps the rings from waiting for one another in a cycle.                *)
(*                                                                         *)
(* Source: the bubble router of Puente et al. (JPDC 2001). Assumes that a  *)
(* destination always takes its packets, and that a slot holds a whole     *)
(* packet. Omits the downward links, which form rings of their own: every  *)
(* route goes upward, however far that is.                                 *)
(***************************************************************************)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS Shape,   \* the size of each dimension
          Slots,   \* in each link's buffer
          Flows,   \* the pairs <<source, destination>> that have traffic
          Packets, \* in each flow
          Bug      \* "naive":       no bubble rule
                   \* "free-turns":  the rule holds at injection, but not at turns
                   \* "any-order":   a packet takes the dimensions in any order
                   \* "drop":        a packet that finds no slot is lost

ASSUME /\ Slots >= 2
       /\ \A f \in Flows : f[1] # f[2]
       /\ Bug \in {"none", "naive", "free-turns", "any-order", "drop"}

Dims == 1..Len(Shape)
Grid[d \in 0..Len(Shape)] ==
    IF d = 0 THEN {<<>>} ELSE {Append(n, i) : n \in Grid[d - 1], i \in 1..Shape[d]}
Nodes == Grid[Len(Shape)]

\* Link <<n, d>> leads from n to its neighbour along dimension d.
Links == Nodes \X Dims
End(l) == [l[1] EXCEPT ![l[2]] = (@ % Shape[l[2]]) + 1]
Ring(l) == {<<[l[1] EXCEPT ![l[2]] = i], l[2]>> : i \in 1..Shape[l[2]]}

VARIABLES unsent,  \* for each flow, the packets yet to be injected
          buffer,  \* each link's queue of packets; a packet is named by its flow
          received \* for each flow, the packets delivered

vars == <<unsent, buffer, received>>

Free(l) == Slots - Len(buffer[l])

\* The links by which a packet of flow f may leave node n.
Routes(n, f) == LET left == {d \in Dims : n[d] # f[2][d]}
                IN  {n} \X {d \in left : Bug = "any-order" \/ \A e \in left : d <= e}

\* The free slots that a packet needs: to enter a ring, one more than it takes.
ToInject == IF Bug = "naive" THEN 1 ELSE 2
ToTurn == IF Bug \in {"naive", "free-turns"} THEN 1 ELSE 2
ToGoOn == 1

Init == /\ unsent = [f \in Flows |-> Packets]
        /\ buffer = [l \in Links |-> <<>>]
        /\ received = [f \in Flows |-> 0]

Inject(f) == /\ unsent[f] > 0
             /\ unsent' = [unsent EXCEPT ![f] = @ - 1]
             /\ \E l \in Routes(f[1], f) :
                   /\ Free(l) >= ToInject
                   /\ buffer' = [buffer EXCEPT ![l] = Append(@, f)]
             /\ UNCHANGED received

Forward(l) == /\ buffer[l] # <<>>
              /\ \E k \in Routes(End(l), Head(buffer[l])) :
                    IF Free(k) >= (IF k[2] = l[2] THEN ToGoOn ELSE ToTurn)
                    THEN buffer' = [buffer EXCEPT ![l] = Tail(@), ![k] = Append(@, Head(buffer[l]))]
                    ELSE Bug = "drop" /\ buffer' = [buffer EXCEPT ![l] = Tail(@)]
              /\ UNCHANGED <<unsent, received>>

Eject(l) == /\ buffer[l] # <<>> /\ Head(buffer[l])[2] = End(l)
            /\ buffer' = [buffer EXCEPT ![l] = Tail(@)]
            /\ received' = [received EXCEPT ![Head(buffer[l])] = @ + 1]
            /\ UNCHANGED unsent

\* With nothing left to carry, to stand still is no deadlock.
Idle == /\ \A f \in Flows : unsent[f] = 0
        /\ \A l \in Links : buffer[l] = <<>>
        /\ UNCHANGED vars

Next == Idle \/ (\E f \in Flows : Inject(f)) \/ (\E l \in Links : Forward(l) \/ Eject(l))

(***************************************************************************)
(* Fairness: the traffic is finite, so it is enough that the network does  *)
(* not halt.  Endless traffic on a ring could keep a packet from entering  *)
(* it: the bubble rule prevents deadlock, not starvation.                  *)
(***************************************************************************)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ {unsent, received} \subseteq [Flows -> 0..Packets]
          /\ buffer \in [Links -> Seq(Flows)]
          /\ \A l \in Links : Free(l) >= 0

EveryRingHasABubble == \A l \in Links : \E k \in Ring(l) : Free(k) > 0

AllDelivered == <>(\A f \in Flows : received[f] = Packets)

Carried(f) == UNION {{<<l, i>> : i \in {j \in DOMAIN buffer[l] : buffer[l][j] = f}} : l \in Links}

Abstract == INSTANCE LosslessNetwork WITH flying <- [f \in Flows |-> Cardinality(Carried(f))]
RefinesLosslessNetwork == Abstract!Spec

Correct == Bug = "none"

THEOREM Correct /\ Spec => [](TypeOK /\ EveryRingHasABubble)
THEOREM Correct /\ Spec => AllDelivered
THEOREM Correct /\ Spec => RefinesLosslessNetwork
=============================================================================

------------------------------ MODULE AllReduce ------------------------------
(***************************************************************************)
(* The dimension-ordered all-reduce. In round d every node multicasts its  *)
(* partial sum to the other nodes of its ring along dimension d, waits for *)
(* theirs, and adds. After one round for each dimension, every node of the *)
(* torus has the total.                                                    *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Reductions follow one another     *)
(* with nothing between them, which needs two copies of each buffer and    *)
(* counter: having the total does not show that the others have read round *)
(* 1. Omits arithmetic: a sum is the bag of its terms, so a term that is   *)
(* missing, stale or doubled shows.                                        *)
(***************************************************************************)
EXTENDS Naturals, Sequences, Bags

CONSTANTS Shape,      \* the size of each dimension
          Reductions, \* how many are run
          Copies,     \* of each buffer and counter, used in turn
          Bug         \* "one-counter": all rounds share a counter
                      \* "same-ring":   all rounds go along dimension 1
                      \* "count-self":  a node waits for its own packet too
                      \* "no-wait":     it waits for none

ASSUME Bug \in {"none", "one-counter", "same-ring", "count-self", "no-wait"}

Dims == 1..Len(Shape)
Grid[d \in 0..Len(Shape)] ==
    IF d = 0 THEN {<<>>} ELSE {Append(n, i) : n \in Grid[d - 1], i \in 1..Shape[d]}
Nodes == Grid[Len(Shape)]
Buffers == Dims \X (0..Copies - 1)

VARIABLES round,   \* the round that each node is in
          waiting, \* whether it has sent in that round
          sum,     \* its partial sum
          results, \* the totals it has obtained so far
          network, memory, count

INSTANCE RemoteMemory WITH CounterNames <- Buffers, Blank <- EmptyBag

vars == <<round, waiting, sum, results, network, memory, count>>

Reduction(n) == Len(results[n]) + 1
Terms(nodes, r) == SetToBag(nodes \X {r})
Buffer(n) == <<round[n], Reduction(n) % Copies>>
Counter(n) == IF Bug = "one-counter" THEN <<1, Buffer(n)[2]>> ELSE Buffer(n)
Peers(n) == LET d == IF Bug = "same-ring" THEN 1 ELSE round[n]
            IN  {[n EXCEPT ![d] = i] : i \in 1..Shape[d]} \ {n}
Target(n) == CASE Bug = "count-self" -> Shape[round[n]]
               [] Bug = "no-wait" -> 0
               [] OTHER -> Shape[round[n]] - 1

RECURSIVE Add(_, _)
Add(slots, senders) ==
    IF senders = {} THEN EmptyBag
    ELSE LET m == CHOOSE m \in senders : TRUE IN slots[m] (+) Add(slots, senders \ {m})

Init == /\ round = [n \in Nodes |-> 1]
        /\ waiting = [n \in Nodes |-> FALSE]
        /\ sum = [n \in Nodes |-> Terms({n}, 1)]
        /\ results = [n \in Nodes |-> <<>>]
        /\ InitMemory

Multicast(n) ==
    /\ ~waiting[n] /\ Reduction(n) <= Reductions
    /\ waiting' = [waiting EXCEPT ![n] = TRUE]
    /\ Send({Packet(n, m, Buffer(n), Counter(n), sum[n]) : m \in Peers(n)})
    /\ UNCHANGED <<round, sum, results, memory, count>>

Combine(n) ==
    /\ waiting[n]
    /\ Wait(n, Counter(n), Target(n))
    /\ waiting' = [waiting EXCEPT ![n] = FALSE]
    /\ round' = [round EXCEPT ![n] = (@ % Len(Shape)) + 1]
    /\ LET new == sum[n] (+) Add(memory[n][Buffer(n)], Peers(n))
       IN  IF round[n] < Len(Shape)
           THEN sum' = [sum EXCEPT ![n] = new] /\ UNCHANGED results
           ELSE /\ results' = [results EXCEPT ![n] = Append(@, new)]
                /\ sum' = [sum EXCEPT ![n] = Terms({n}, Reduction(n) + 1)]
    /\ UNCHANGED <<network, memory>>

Deliver(p) == Land(p) /\ UNCHANGED <<round, waiting, sum, results>>

Next == \/ \E n \in Nodes : Multicast(n) \/ Combine(n)
        \/ \E p \in InFlight(network) : Deliver(p)

\* Fairness: the work is finite, so it is enough that the system does not halt.
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ round \in [Nodes -> Dims]
          /\ waiting \in [Nodes -> BOOLEAN]
          /\ count \in [Nodes -> [Buffers -> Nat]]
          /\ \A p \in InFlight(network) : p.to \in Nodes /\ p.buffer \in Buffers /\ IsABag(p.data)
          /\ \A n \in Nodes : /\ IsABag(sum[n])
                              /\ \A r \in DOMAIN results[n] : IsABag(results[n][r])
                              /\ \A b \in Buffers, m \in Nodes : IsABag(memory[n][b][m])

\* A node has summed over exactly the dimensions that it has been through.
PartialSums == \A n \in Nodes :
    sum[n] = Terms({m \in Nodes : \A d \in round[n]..Len(Shape) : m[d] = n[d]}, Reduction(n))

AllReduced == <>(\A n \in Nodes : Len(results[n]) = Reductions)

Abstract == INSTANCE GlobalSum
RefinesGlobalSum == Abstract!Spec

Correct == Bug = "none" /\ Copies >= 2

THEOREM Correct /\ Spec => [](TypeOK /\ PartialSums)
THEOREM Correct /\ Spec => AllReduced
THEOREM Correct /\ Spec => RefinesGlobalSum
=============================================================================

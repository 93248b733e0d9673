---------------------------- MODULE Backpressure ----------------------------
(***************************************************************************)
(* A full FIFO pushes back into the network. Each node posts messages to   *)
(* the others' FIFOs, multicasts a counted write, waits for those of the   *)
(* others, and from then on drains its FIFO. If it blocks on the network   *)
(* while its own FIFO blocks the network, everything stops. So it must     *)
(* poll wherever it can block, or have a FIFO that holds all it is sent.   *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Assumes the worst reach: one      *)
(* message beyond a FIFO's depth jams the whole network until it is        *)
(* popped. Omits the contents and order of messages (see Migration).       *)
(***************************************************************************)
EXTENDS FiniteSets, Network, Counters, Fifos

CONSTANTS
    \* @type: Set(Int);
    Nodes,
    \* How many messages go along each link.  No receiver knows it.
    \* @type: <<Int, Int>> -> Int;
    Load,
    \* @type: Int;
    Depth,
    \* Where a node polls its FIFO before it drains: "post", "wait" or both.
    \* @type: Set(Str);
    Polls,
    \* "overrun": a full FIFO does not push back.
    \* "drop":    a full FIFO discards what arrives.
    \* @type: Str;
    Bug

ASSUME Polls \subseteq {"post", "wait"} /\ Bug \in {"none", "overrun", "drop"}

VARIABLES
    \* "post", "wait", then "drain".
    \* @type: Int -> Str;
    pc,
    \* How many of each link's messages are at each stage.
    \* @type: <<Int, Int>> -> Int;
    unsent,
    \* @type: <<Int, Int>> -> Int;
    flying,
    \* @type: <<Int, Int>> -> Int;
    queued,
    \* @type: <<Int, Int>> -> Int;
    popped,
    \* How many messages each node's FIFO holds.
    \* @type: Int -> Int;
    level,
    \* The counted writes in flight on each link, and the count of those landed.
    \* @type: <<Int, Int>> -> Int;
    writes,
    \* @type: Int -> Int;
    counter

messages == <<unsent, flying, queued, popped, level>>
vars == <<pc, messages, writes, counter>>

Links == {l \in Nodes \X Nodes : l[1] # l[2]}
From(n) == {l \in Links : l[1] = n}
Jammed == Bug # "overrun" /\ \E n \in Nodes : Jams(level[n], Depth)
Polling(n) == pc[n] = "drain" \/ pc[n] \in Polls
MayPass(n) == pc[n] = "wait" /\ Reached(counter[n], Cardinality(Nodes) - 1)

Init == /\ pc = [n \in Nodes |-> "post"]
        /\ unsent = [l \in Links |-> Load[l]]
        /\ flying = Idle(Links)
        /\ queued = [l \in Links |-> 0]
        /\ popped = [l \in Links |-> 0]
        /\ level = [n \in Nodes |-> 0]
        /\ writes = Idle(Links)
        /\ counter = [n \in Nodes |-> 0]

(* What needs the network. *)

Post(l) == /\ unsent[l] > 0
           /\ unsent' = [unsent EXCEPT ![l] = @ - 1]
           /\ flying' = Injected(flying, {l}, 1)
           /\ UNCHANGED <<pc, queued, popped, level, writes, counter>>

SendWrite(n) == /\ pc[n] = "post" /\ \A l \in From(n) : unsent[l] = 0
                /\ pc' = [pc EXCEPT ![n] = "wait"]
                /\ writes' = Injected(writes, From(n), 1)
                /\ UNCHANGED <<messages, counter>>

\* @type: <<Int, Int>> => Bool;
LandMessage(l) == /\ l \in InFlight(flying)
                  /\ flying' = Arrived(flying, l)
                  /\ IF Bug = "drop" /\ ~Admits(level[l[2]], Depth, "pair")
                     THEN UNCHANGED <<queued, level>>
                     ELSE /\ queued' = [queued EXCEPT ![l] = @ + 1]
                          /\ level' = [level EXCEPT ![l[2]] = @ + 1]
                  /\ UNCHANGED <<pc, unsent, popped, writes, counter>>

LandWrite(l) == /\ l \in InFlight(writes)
                /\ writes' = Arrived(writes, l)
                /\ counter' = [counter EXCEPT ![l[2]] = Counted(@)]
                /\ UNCHANGED <<pc, messages>>

(* What a node can do even in a jam. *)

\* @type: <<Int, Int>> => Bool;
Pop(l) == /\ Polling(l[2]) /\ queued[l] > 0
          /\ queued' = [queued EXCEPT ![l] = @ - 1]
          /\ popped' = [popped EXCEPT ![l] = @ + 1]
          /\ level' = [level EXCEPT ![l[2]] = @ - 1]
          /\ UNCHANGED <<pc, unsent, flying, writes, counter>>

PassWait(n) == /\ MayPass(n)
               /\ pc' = [pc EXCEPT ![n] = "drain"]
               /\ UNCHANGED <<messages, writes, counter>>

Next == \/ ~Jammed /\ \E l \in Links : Post(l) \/ LandMessage(l) \/ LandWrite(l)
        \/ ~Jammed /\ \E n \in Nodes : SendWrite(n)
        \/ \E l \in Links : Pop(l)
        \/ \E n \in Nodes : PassWait(n)

\* Fairness: the work is finite, so it is enough that the system does not halt.
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ pc \in [Nodes -> {"post", "wait", "drain"}]
          /\ unsent \in [Links -> Nat]
          /\ flying \in [Links -> Nat]
          /\ queued \in [Links -> Nat]
          /\ popped \in [Links -> Nat]
          /\ level \in [Nodes -> Nat]
          /\ writes \in [Links -> Nat]
          /\ counter \in [Nodes -> Nat]

\* The one message beyond the depth is the one that jams.
Bounded == \A n \in Nodes : level[n] <= Depth + 1

Lossless == \A l \in Links : unsent[l] + flying[l] + queued[l] + popped[l] = Load[l]

\* Whoever jams the network can get to a pop without it.
JamsCanClear == \A n \in Nodes : Jams(level[n], Depth) => Polling(n) \/ MayPass(n)

AllDelivered == <>(popped = Load /\ \A n \in Nodes : pc[n] = "drain")

Abstract == INSTANCE Delivery WITH
                pending <- [l \in Links |-> unsent[l] + flying[l] + queued[l]],
                delivered <- popped
RefinesDelivery == Abstract!Spec

Inflow(n) == Cardinality(UNION {{m} \X (1..Load[<<m, n>>]) : m \in Nodes \ {n}})
Correct == Bug = "none" /\ (Polls = {"post", "wait"} \/ \A n \in Nodes : Inflow(n) <= Depth)

THEOREM Correct /\ Spec => [](TypeOK /\ Bounded /\ Lossless /\ JamsCanClear)
THEOREM Correct /\ Spec => AllDelivered
THEOREM Correct /\ Spec => RefinesDelivery
=============================================================================

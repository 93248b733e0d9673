------------------------------ MODULE Migration ------------------------------
(***************************************************************************)
(* Migration with the in-order flag. Nobody knows how many atoms will      *)
(* leave a box, so they cannot be counted: each goes to the FIFO of its    *)
(* new home. Then the node sends every neighbour one counted write, the    *)
(* flag, marked so that it cannot overtake those atoms. A node that has    *)
(* all its neighbours' flags and then sees its FIFO empty has all its      *)
(* atoms.                                                                  *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Assumes that atoms may pass one   *)
(* another, which includes keeping their order. Each is unique, so a set   *)
(* serves for those in flight. Omits repeated migrations: see MDStep.      *)
(***************************************************************************)
EXTENDS FiniteSets, Network, InOrder, Counters, Fifos

CONSTANTS
    \* @type: Set(Int);
    Nodes,
    \* Who may send atoms to whom, as pairs <<from, to>>.
    \* @type: Set(<<Int, Int>>);
    Links,
    \* @type: Set(Int);
    Atoms,
    \* Each atom's node before the migration.
    \* @type: Int -> Int;
    Home,
    \* @type: Int;
    Depth,
    \* Of a full FIFO's backpressure: "pair" or "network".
    \* @type: Str;
    Reach,
    \* TRUE: the atoms travel unordered, and the flag is a fence.
    \* @type: Bool;
    Fenced,
    \* "unordered": the flag may overtake atoms.
    \* "unordered-atoms": only the flag is ordered, which is no fence.
    \* "no-drain":  a node goes on as soon as it has the flags.
    \* "no-poll":   a node leaves its FIFO alone while it waits for flags.
    \* "drop":      a full FIFO discards what arrives.
    \* @type: Str;
    Bug

ASSUME Bug \in {"none", "unordered", "unordered-atoms", "no-drain", "no-poll", "drop"}

VARIABLES
    \* "post", "wait", "drain", then "done".
    \* @type: Int -> Str;
    pc,
    \* An atom is held by a node, flies on a link, is in a node's FIFO, or has been popped.
    \* @type: Int -> Set(Int);
    held,
    \* @type: <<Int, Int>> -> Set(Int);
    flying,
    \* @type: Int -> Set(Int);
    fifo,
    \* @type: Int -> Set(Int);
    popped,
    \* The flags in flight on each link, and each node's counter of those landed.
    \* @type: <<Int, Int>> -> Int;
    flags,
    \* @type: Int -> Int;
    counter

vars == <<pc, held, flying, fifo, popped, flags, counter>>

From(n) == {l \in Links : l[1] = n}
Into(n) == {l \in Links : l[2] = n}
Before == [n \in Nodes |-> {a \in Atoms : Home[a] = n}]
Jammed == Reach = "network" /\ \E n \in Nodes : Jams(Cardinality(fifo[n]), Depth)
Polling(n) == pc[n] = "drain" \/ (pc[n] = "wait" /\ Bug # "no-poll")

AtomPacket == [ordered |-> ~Fenced /\ Bug # "unordered-atoms", fence |-> FALSE]
FlagPacket == [ordered |-> Bug # "unordered", fence |-> Fenced]

Init == /\ pc = [n \in Nodes |-> "post"]
        /\ held = Before
        /\ flying = [l \in Links |-> {}]
        /\ fifo = [n \in Nodes |-> {}]
        /\ popped = [n \in Nodes |-> {}]
        /\ flags = Idle(Links)
        /\ counter = [n \in Nodes |-> 0]

\* @type: (<<Int, Int>>, Int) => Bool;
Post(l, a) == /\ pc[l[1]] = "post" /\ a \in held[l[1]] /\ ~Jammed
              /\ held' = [held EXCEPT ![l[1]] = @ \ {a}]
              /\ flying' = [flying EXCEPT ![l] = @ \cup {a}]
              /\ UNCHANGED <<pc, fifo, popped, flags, counter>>

SendFlags(n) == /\ pc[n] = "post" /\ ~Jammed
                /\ pc' = [pc EXCEPT ![n] = "wait"]
                /\ flags' = Injected(flags, From(n), 1)
                /\ UNCHANGED <<held, flying, fifo, popped, counter>>

\* @type: (<<Int, Int>>, Int) => Bool;
LandAtom(l, a) == /\ a \in flying[l] /\ ~Jammed
                  /\ flying' = [flying EXCEPT ![l] = @ \ {a}]
                  /\ IF Admits(Cardinality(fifo[l[2]]), Depth, Reach)
                     THEN fifo' = [fifo EXCEPT ![l[2]] = @ \cup {a}]
                     ELSE Bug = "drop" /\ UNCHANGED fifo
                  /\ UNCHANGED <<pc, held, popped, flags, counter>>

\* @type: <<Int, Int>> => Bool;
LandFlag(l) == /\ l \in InFlight(flags) /\ ~Jammed
               /\ flying[l] = {} \/ ~StaysBehind(FlagPacket, AtomPacket)
               /\ flags' = Arrived(flags, l)
               /\ counter' = [counter EXCEPT ![l[2]] = Counted(@)]
               /\ UNCHANGED <<pc, held, flying, fifo, popped>>

Pop(n, a) == /\ a \in fifo[n]
             /\ fifo' = [fifo EXCEPT ![n] = @ \ {a}]
             /\ popped' = [popped EXCEPT ![n] = @ \cup {a}]
             /\ UNCHANGED <<pc, held, flying, flags, counter>>

PassWait(n) == /\ pc[n] = "wait" /\ Reached(counter[n], Cardinality(Into(n)))
               /\ pc' = [pc EXCEPT ![n] = "drain"]
               /\ counter' = [counter EXCEPT ![n] = Claimed(@, Cardinality(Into(n)))]
               /\ UNCHANGED <<held, flying, fifo, popped, flags>>

Finish(n) == /\ pc[n] = "drain" /\ (fifo[n] = {} \/ Bug = "no-drain")
             /\ pc' = [pc EXCEPT ![n] = "done"]
             /\ held' = [held EXCEPT ![n] = @ \cup popped[n]]
             /\ popped' = [popped EXCEPT ![n] = {}]
             /\ UNCHANGED <<flying, fifo, flags, counter>>

\* No part of Next: it is for a protocol that keeps one migration from the next.
Rearm(n) == /\ pc[n] = "done"
            /\ pc' = [pc EXCEPT ![n] = "post"]
            /\ UNCHANGED <<held, flying, fifo, popped, flags, counter>>

Deliver == \E l \in Links : LandFlag(l) \/ \E a \in Atoms : LandAtom(l, a)

Proceed(n) == \/ \E l \in From(n), a \in Atoms : Post(l, a)
              \/ SendFlags(n) \/ PassWait(n) \/ Finish(n)

Next == \/ Deliver
        \/ \E n \in Nodes : Proceed(n) \/ (Polling(n) /\ \E a \in Atoms : Pop(n, a))

(***************************************************************************)
(* Fairness: the work is finite, so it is enough that the system does not  *)
(* halt.  No atom is obliged to move, since SendFlags is always a choice.  *)
(***************************************************************************)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ pc \in [Nodes -> {"post", "wait", "drain", "done"}]
          /\ held \in [Nodes -> SUBSET Atoms]
          /\ flying \in [Links -> SUBSET Atoms]
          /\ fifo \in [Nodes -> SUBSET Atoms]
          /\ popped \in [Nodes -> SUBSET Atoms]
          /\ flags \in [Links -> Nat]
          /\ counter \in [Nodes -> Nat]

OnePlace == \A a \in Atoms : 1 = Cardinality({n \in Nodes : a \in held[n]})
                               + Cardinality({l \in Links : a \in flying[l]})
                               + Cardinality({n \in Nodes : a \in fifo[n]})
                               + Cardinality({n \in Nodes : a \in popped[n]})

\* A node that has gone on has no atom still to come.
NoStraggler == \A n \in Nodes : pc[n] = "done" =>
                   /\ fifo[n] = {} /\ popped[n] = {}
                   /\ \A l \in Into(n) : flying[l] = {} /\ pc[l[1]] # "post"

Finished == \A n \in Nodes : pc[n] = "done"
AllFinish == <>Finished

Abstract == INSTANCE Ownership WITH owned <- IF Finished THEN held ELSE Before
RefinesOwnership == Abstract!Spec

(***************************************************************************)
(* Only AllFinish needs "pair". A node does not poll while it posts. With  *)
(* "network", atoms that overfill its FIFO then jam the network, so it     *)
(* cannot send its flags, and never gets to the wait in which it would     *)
(* pop. MDStep has "network", and so polls in every phase that can block.  *)
(* IndMigration proves OnePlace and NoStraggler for both.                  *)
(***************************************************************************)
Correct == Bug = "none" /\ Reach = "pair" /\ Depth >= 1

THEOREM Correct /\ Spec => [](TypeOK /\ OnePlace /\ NoStraggler)
THEOREM Correct /\ Spec => AllFinish
THEOREM Correct /\ Spec => RefinesOwnership
=============================================================================

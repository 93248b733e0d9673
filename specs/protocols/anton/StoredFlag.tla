----------------------------- MODULE StoredFlag -----------------------------
(***************************************************************************)
(* The stored flag, or put-with-signal. In step t a sender writes data     *)
(* into a receiver's memory, and the same packet stores t in a flag there. *)
(* The receiver awaits t, reads, and acknowledges. There are Window slots  *)
(* for the data, used in turn, so the sender may be that many steps ahead. *)
(*                                                                         *)
(* A counter would remember every arrival; a flag holds only the last.     *)
(* With a window of 1 that is the same. With more, the stores must keep    *)
(* their order, or the flag speaks for data that it overtook; and the test *)
(* must be ">=", or the receiver can miss its value and wait for ever.     *)
(*                                                                         *)
(* Source: the signals of OpenSHMEM and NVSHMEM, as GROMACS uses them in   *)
(* its halo exchange. Assumes one sender, and that data and flag land in   *)
(* one action. Omits the data, which is the number of its step.            *)
(***************************************************************************)
EXTENDS Network, InOrder, Counters, Flags

CONSTANTS Steps,
          Window,  \* slots for the data
          Test,    \* of the await: "==" or ">="
          Ordered, \* whether the packets keep their order
          Bug      \* "one-value": every step stores and awaits 1, and nobody resets the flag

ASSUME /\ Window >= 1 /\ Test \in {"==", ">="} /\ Ordered \in BOOLEAN
       /\ Bug \in {"none", "one-value"}

VARIABLES sent,    \* the steps that the sender has written
          flying,  \* its packets, each named by its step
          slot,    \* the step whose data each slot holds
          flag,
          read,    \* the steps that the receiver has read
          found,   \* what it found in the last of them
          acks,    \* acknowledgements in flight
          credits  \* the sender's counter of free slots

vars == <<sent, flying, slot, flag, read, found, acks, credits>>

Value(t) == ValueIn(t - 1, 1, IF Bug = "one-value" THEN 0 ELSE 1)
Lane == [ordered |-> Ordered, fence |-> FALSE]

Init == /\ sent = 0
        /\ flying = Idle(1..Steps)
        /\ slot = [s \in 0..Window - 1 |-> 0]
        /\ flag = 0
        /\ read = 0
        /\ found = 0
        /\ acks = Idle({"ack"})
        /\ credits = Window

Put == /\ sent < Steps /\ Reached(credits, 1)
       /\ credits' = Claimed(credits, 1)
       /\ sent' = sent + 1
       /\ flying' = Injected(flying, {sent + 1}, 1)
       /\ UNCHANGED <<slot, flag, read, found, acks>>

Land(t) == /\ ~\E s \in InFlight(flying) : Earlier(s, 1, t, 1) /\ StaysBehind(Lane, Lane)
           /\ flying' = Arrived(flying, t)
           /\ slot' = [slot EXCEPT ![t % Window] = t]
           /\ flag' = Value(t)
           /\ UNCHANGED <<sent, read, found, acks, credits>>

Read == /\ read < Steps /\ Passes(Test, flag, Value(read + 1))
        /\ read' = read + 1
        /\ found' = slot[(read + 1) % Window]
        /\ acks' = Injected(acks, {"ack"}, 1)
        /\ UNCHANGED <<sent, flying, slot, flag, credits>>

LandAck(p) == /\ acks' = Arrived(acks, p)
              /\ credits' = Counted(credits)
              /\ UNCHANGED <<sent, flying, slot, flag, read, found>>

Next == \/ Put \/ Read
        \/ \E t \in InFlight(flying) : Land(t)
        \/ \E p \in InFlight(acks) : LandAck(p)

\* Fairness: the work is finite, so it is enough that the system does not halt.
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ {sent, flag, read, found} \subseteq 0..Steps
          /\ flying \in [1..Steps -> 0..1]
          /\ slot \in [0..Window - 1 -> 0..Steps]
          /\ acks \in [{"ack"} -> 0..Window]
          /\ credits \in 0..Window

NoPrematureRead == found = read

\* No store is missed.
AllStepsRead == <>(read = Steps)

Abstract == INSTANCE Lockstep WITH Nodes <- {0}, Sources <- {1},
                                   step <- [n \in {0} |-> read],
                                   seen <- [n \in {0} |-> <<found>>]
RefinesLockstep == Abstract!Spec

Correct == Bug = "none" /\ (Window = 1 \/ (Ordered /\ Test = ">="))

THEOREM Correct /\ Spec => [](TypeOK /\ NoPrematureRead)
THEOREM Correct /\ Spec => AllStepsRead
THEOREM Correct /\ Spec => RefinesLockstep
=============================================================================

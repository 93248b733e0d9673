---------------------------- MODULE CountedWrite ----------------------------
(***************************************************************************)
(* The counted remote write. Senders write packets straight into a         *)
(* receiver's memory, and each packet raises one counter there. The        *)
(* receiver polls the counter, and reads once it shows the number agreed   *)
(* before the run. Nothing is acknowledged.                                *)
(*                                                                         *)
(* Source: Anton, in Dror et al. (SC10). Assumes a lossless network that   *)
(* keeps no order, and a slot of its own for every packet, so that only    *)
(* the number stored matters. Omits the reuse of the buffer: see           *)
(* BufferReuse.                                                            *)
(***************************************************************************)
EXTENDS FiniteSets, Network, Counters

CONSTANTS
    \* @type: Set(Int);
    Senders,
    \* How many packets each sender writes.
    \* @type: Int -> Int;
    Packets,
    \* What the receiver waits for.  It must be the sum of Packets.
    \* @type: Int;
    Target,
    \* "count-first": the counter may rise before the memory is written.
    \* @type: Str;
    Bug

ASSUME Bug \in {"none", "count-first"}

VARIABLES
    \* How many of each sender's packets were injected, are in flight, were stored and counted.
    \* @type: Int -> Int;
    sent,
    \* @type: Int -> Int;
    flying,
    \* @type: Int -> Int;
    stored,
    \* @type: Int -> Int;
    counted,
    \* All that the receiver can see of that: it does not say who sent.
    \* @type: Int;
    counter,
    \* Whether the receiver has read, and how many packets it then found.
    \* @type: Bool;
    done,
    \* @type: Int -> Int;
    found

vars == <<sent, flying, stored, counted, counter, done, found>>

Init == /\ sent = [s \in Senders |-> 0]
        /\ flying = Idle(Senders)
        /\ stored = [s \in Senders |-> 0]
        /\ counted = [s \in Senders |-> 0]
        /\ counter = 0
        /\ done = FALSE
        /\ found = [s \in Senders |-> 0]

Inject(s) == /\ sent[s] < Packets[s]
             /\ sent' = [sent EXCEPT ![s] = @ + 1]
             /\ flying' = Injected(flying, {s}, 1)
             /\ UNCHANGED <<stored, counted, counter, done, found>>

Store(s) == /\ s \in InFlight(flying)
            /\ flying' = Arrived(flying, s)
            /\ stored' = [stored EXCEPT ![s] = @ + 1]
            /\ UNCHANGED <<sent, counted, counter, done, found>>

\* The counter rises only after the memory is written.
Count(s) == /\ counted[s] < IF Bug = "count-first" THEN sent[s] ELSE stored[s]
            /\ counted' = [counted EXCEPT ![s] = @ + 1]
            /\ counter' = Counted(counter)
            /\ UNCHANGED <<sent, flying, stored, done, found>>

Read == /\ ~done
        /\ Reached(counter, Target)
        /\ done' = TRUE
        /\ found' = stored
        /\ UNCHANGED <<sent, flying, stored, counted, counter>>

Next == Read \/ \E s \in Senders : Inject(s) \/ Store(s) \/ Count(s)

(***************************************************************************)
(* Fairness: the system does not halt while it has something to do.  Every *)
(* action uses up finite work, so none can keep another out for ever.      *)
(***************************************************************************)
Spec == Init /\ [][Next]_vars /\ WF_vars(Next)
-----------------------------------------------------------------------------
TypeOK == /\ sent \in [Senders -> Nat]
          /\ flying \in [Senders -> Nat]
          /\ stored \in [Senders -> Nat]
          /\ counted \in [Senders -> Nat]
          /\ counter \in Nat
          /\ done \in BOOLEAN
          /\ found \in [Senders -> Nat]

NoPrematureRead == done => \A s \in Senders : found[s] = Packets[s]

EventuallyRead == <>done

Abstract == INSTANCE Transfer WITH Whole <- Packets, received <- found
RefinesTransfer == Abstract!Spec

Correct == /\ Bug = "none"
           /\ Target = Cardinality(UNION {{s} \X (1..Packets[s]) : s \in Senders})

THEOREM Correct /\ Spec => [](TypeOK /\ NoPrematureRead)
THEOREM Correct /\ Spec => EventuallyRead
THEOREM Correct /\ Spec => RefinesTransfer
=============================================================================

----------------------------- MODULE CommThread -----------------------------
(***************************************************************************)
(* NAMD's communication thread on Gemini. One thread serves all workers,   *)
(* in a loop over four tasks. If a task keeps its turn until it has no     *)
(* work, steady traffic starves the others. With a cap on each turn, and a *)
(* separate queue for priority (PME) messages, such a message waits for a  *)
(* bounded number of items, whatever the traffic.                          *)
(*                                                                         *)
(* Source: Sun et al. (SC12). Assumes that the priority queue goes first   *)
(* in the turn of "send" and counts against its cap. Omits time: a wait is *)
(* measured in items of work that the thread handles.                      *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Cap,      \* items in a turn
          Capacity, \* of each task's queue of ordinary work
          Burst,    \* priority messages that may be queued at once
          Bug       \* "no-cap":       a task goes on while it has work
                    \* "shared-queue": priority messages queue behind the others

ASSUME Cap >= 1 /\ Bug \in {"none", "no-cap", "shared-queue"}

Following == [mailbox |-> "completions", completions |-> "send",
              send |-> "transfers", transfers |-> "mailbox"]
Tasks == DOMAIN Following

(***************************************************************************)
(* The last of a burst needs Burst / Cap turns, rounded up.  Before each,  *)
(* the three other tasks may use their caps, and the rest of the burst     *)
(* goes ahead of it.                                                       *)
(***************************************************************************)
Bound == ((Burst + Cap - 1) \div Cap) * 3 * Cap + Burst - 1

VARIABLES turn,    \* the task that the thread is at
          served,  \* items handled in this turn
          backlog, \* each task's ordinary work
          ahead,   \* for each priority message, the ordinary sends before it
          waited   \* ghost: for each, the items handled since it was queued

vars == <<turn, served, backlog, ahead, waited>>

Min(a, b) == IF a < b THEN a ELSE b
MayServe == served < Cap \/ Bug = "no-cap"
PriorityIsNext == turn = "send" /\ ahead # <<>> /\ Head(ahead) = 0
HasWork == backlog[turn] > 0 \/ PriorityIsNext

\* Both counts stop where more would tell nothing, which keeps the states finite.
Served == Min(served + 1, Cap)
Aged(waits) == [i \in DOMAIN waits |-> Min(waits[i] + 1, Bound + 1)]

Init == /\ turn = "mailbox"
        /\ served = 0
        /\ backlog = [t \in Tasks |-> 0]
        /\ ahead = <<>>
        /\ waited = <<>>

(* The workers and the network. *)

Arrive(t) == /\ backlog[t] < Capacity
             /\ backlog' = [backlog EXCEPT ![t] = @ + 1]
             /\ UNCHANGED <<turn, served, ahead, waited>>

QueuePriority == /\ Len(ahead) < Burst
                 /\ ahead' = Append(ahead, IF Bug = "shared-queue" THEN backlog.send ELSE 0)
                 /\ waited' = Append(waited, 0)
                 /\ UNCHANGED <<turn, served, backlog>>

(* The thread. *)

SendPriority == /\ MayServe /\ PriorityIsNext
                /\ served' = Served
                /\ ahead' = Tail(ahead)
                /\ waited' = Aged(Tail(waited))
                /\ UNCHANGED <<turn, backlog>>

ServeOrdinary == /\ MayServe /\ backlog[turn] > 0 /\ ~PriorityIsNext
                 /\ served' = Served
                 /\ backlog' = [backlog EXCEPT ![turn] = @ - 1]
                 /\ ahead' = IF turn = "send" THEN [i \in DOMAIN ahead |-> ahead[i] - 1] ELSE ahead
                 /\ waited' = Aged(waited)
                 /\ UNCHANGED turn

EndTurn == /\ ~(MayServe /\ HasWork)
           /\ turn' = Following[turn]
           /\ served' = 0
           /\ UNCHANGED <<backlog, ahead, waited>>

Thread == SendPriority \/ ServeOrdinary \/ EndTurn
Next == Thread \/ QueuePriority \/ \E t \in Tasks : Arrive(t)

\* Fairness: the thread keeps running.  Traffic may stop, or never let up.
Spec == Init /\ [][Next]_vars /\ WF_vars(Thread)
-----------------------------------------------------------------------------
TypeOK == /\ turn \in Tasks
          /\ served \in 0..Cap
          /\ backlog \in [Tasks -> 0..Capacity]
          /\ ahead \in Seq(0..Capacity) /\ waited \in Seq(Nat)
          /\ Len(ahead) = Len(waited) /\ Len(ahead) <= Burst

WaitIsBounded == \A i \in DOMAIN waited : waited[i] <= Bound

\* The loop has one order, so to come back to "send" is to visit every task.
NoStarvation == []<>(turn = "send") /\ []<>(turn # "send")

Abstract == INSTANCE PromptQueue
RefinesPromptQueue == Abstract!Spec

Correct == Bug = "none"

THEOREM Correct /\ Spec => [](TypeOK /\ WaitIsBounded)
THEOREM Correct /\ Spec => NoStarvation
THEOREM Correct /\ Spec => RefinesPromptQueue
=============================================================================

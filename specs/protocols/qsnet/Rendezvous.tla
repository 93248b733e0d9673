----------------------------- MODULE Rendezvous -----------------------------
(***************************************************************************)
(* Eager and rendezvous sends on QsNet. A small message travels whole. A   *)
(* large one sends a header; the receiver pulls the data and then          *)
(* acknowledges. A later message could finish first, which MPI forbids     *)
(* between two processors, so sends must block behind a rendezvous.        *)
(* Blocking behind any rendezvous lets one busy receiver freeze its        *)
(* senders, and then all who wait for them. Blocking only behind those to  *)
(* the same destination keeps the order and ends the cascade.              *)
(*                                                                         *)
(* Source: Kumar and Kale's case study of Charm++ on QsNet. Assumes that   *)
(* headers and small messages keep their order between two processors, and *)
(* arrive even at a busy one. Omits the limit on posted receives, which    *)
(* costs a copy but blocks nothing.                                        *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Program,  \* messages in the order issued, as [from, to, after], where
                    \* `after` is the earlier ones that `from` must receive first
          HotSpots, \* the processors that may be too busy to pull
          Blocking  \* behind which unacknowledged rendezvous a send blocks

Messages == DOMAIN Program

ASSUME /\ Blocking \in {"destination", "any", "never"}
       /\ \A m \in Messages : \A k \in Program[m].after : k < m /\ Program[k].to = Program[m].from

VARIABLES large, \* the messages that go by rendezvous: any, fixed at the start
          busy,  \* the processors that pull nothing for now
          stage  \* small: "queued", "sent", "done"
                 \* large: "queued", "sent", "announced", "pulled", "done"

vars == <<large, busy, stage>>

Received == {m \in Messages : stage[m] \in {"pulled", "done"}}
Earlier(m) == {k \in 1..m - 1 : Program[k].from = Program[m].from /\ Program[k].to = Program[m].to}
Unacknowledged(p) == {k \in large : Program[k].from = p /\ stage[k] \notin {"queued", "done"}}

Blocked(m) == \E k \in Unacknowledged(Program[m].from) :
                  \/ Blocking = "any"
                  \/ Blocking = "destination" /\ Program[k].to = Program[m].to

Advance(m, from, to) == /\ stage[m] = from
                        /\ stage' = [stage EXCEPT ![m] = to]
                        /\ UNCHANGED <<large, busy>>

Init == /\ large \in SUBSET Messages
        /\ busy = HotSpots
        /\ stage = [m \in Messages |-> "queued"]

\* Each destination has its own queue, so a blocked send holds up no other.
Send(m) == /\ Program[m].after \subseteq Received
           /\ \A k \in Earlier(m) : stage[k] # "queued"
           /\ ~Blocked(m)
           /\ Advance(m, "queued", "sent")

Arrive(m) == /\ \A k \in Earlier(m) : stage[k] # "sent"
             /\ Advance(m, "sent", IF m \in large THEN "announced" ELSE "done")

Pull(m) == Program[m].to \notin busy /\ Advance(m, "announced", "pulled")

Acknowledge(m) == Advance(m, "pulled", "done")

CoolDown(p) == busy' = busy \ {p} /\ UNCHANGED <<large, stage>>

Progress == \E m \in Messages : Send(m) \/ Arrive(m) \/ Pull(m) \/ Acknowledge(m)
Next == Progress \/ \E p \in busy : CoolDown(p)

\* Fairness: messages move when they can, but a hot spot may stay busy for ever.
Spec == Init /\ [][Next]_vars /\ WF_vars(Progress)
-----------------------------------------------------------------------------
TypeOK == /\ large \subseteq Messages
          /\ busy \subseteq HotSpots
          /\ stage \in [Messages -> {"queued", "sent", "announced", "pulled", "done"}]

InOrder == \A m \in Received : Earlier(m) \subseteq Received

\* The receivers that a message cannot do without, by the program's own logic.
Needs[m \in Messages] ==
    {Program[m].to} \cup UNION {Needs[k] : k \in Program[m].after \cup Earlier(m)}

\* A hot spot delays only the messages that need it.
NoCascade == <>[](\A m \in Messages : Needs[m] \cap busy = {} => m \in Received)

Abstract == INSTANCE OrderedChannels WITH received <- Received
RefinesOrderedChannels == Abstract!Spec

Correct == Blocking = "destination"

THEOREM Correct /\ Spec => [](TypeOK /\ InOrder)
THEOREM Correct /\ Spec => NoCascade
THEOREM Correct /\ Spec => RefinesOrderedChannels
=============================================================================

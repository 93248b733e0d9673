------------------------------ MODULE MCMachine -----------------------------
(***************************************************************************)
(* The machine for TLC. Labels and flags wrap: states that differ only by  *)
(* whole rounds are one state. So a search that ends holds for any number  *)
(* of steps.                                                               *)
(*                                                                         *)
(* Some tables have no end of states even then, and the bounds say when to *)
(* stop. To prove, check them as invariants, so that none cuts anything    *)
(* off unnoticed. As constraints they serve only to look for violations.   *)
(***************************************************************************)
EXTENDS Deadlock, TLC

CONSTANTS
    MaxDrift,    \* rounds between a client and the oldest of its peers or their packets
    MaxPackets,  \* like packets in flight, messages in a burst, or messages in a FIFO
    MaxBacklog,  \* counts not yet waited for, above the start value
    MaxStates

Min(S) == CHOOSE x \in S : \A y \in S : x <= y

-----------------------------------------------------------------------------
(* Definitions that a configuration puts in place of Mark, Bursts and SomeStuck. *)

\* The flags whose values depend on the round.
Striding == {f \in AllFlags : Stride[f] > 0}

\* The clients to which each client sends a fence, which asks the round of all that it may follow.
Fenced == [c \in Active |-> UNION {{copy.to : copy \in o.copies} : o \in {o \in Ops(c) : o.fence}}]

\* Nothing looks at the round of any other packet, and it may stay in flight for any number of
\* rounds, as a spare credit does.
Unmarked == -1
MCMark(c) ==
    LET o == Current(c)
        matters == \/ o.ordered \/ o.reads # None \/ Targets(o) # {}
                   \/ \E copy \in o.copies : copy.flag \in Striding \/ copy.to \in Fenced[c]
    IN  IF matters THEN round[c] ELSE Unmarked

\* One past the bound, so that a longer burst is noticed.
MCBursts == 0..(MaxPackets + 1)

\* Held grows with S, so there is a largest S, found without trying every subset.
RECURSIVE Largest(_, _)
Largest(S, jam) ==
    LET held == {c \in S : Held(c, S, jam)} IN IF held = S THEN S ELSE Largest(held, jam)
MCSomeStuck(jam) == StuckFor(Largest(Waiting, jam), jam)

-----------------------------------------------------------------------------
(* Wrapping. Rounds are compared only between clients that share a buffer or a striding flag,    *)
(* and by difference, but for the test in Needs that the label is not before step 0. So each     *)
(* group of peers may have its own origin of time.                                               *)

Touched == [c \in Active |-> (Written[c] \cup {o.reads : o \in Ops(c)}) \cap Buffers]
Watched == [c \in Active |-> (Stored[c] \cup {o.flag : o \in Ops(c)}) \cap Striding]

RECURSIVE Closure(_)
Closure(S) ==
    LET buffers == UNION {Touched[c] : c \in S}
        flags == UNION {Watched[c] : c \in S}
        more == S \cup {c \in Active : Touched[c] \cap buffers # {} \/ Watched[c] \cap flags # {}}
    IN  IF more = S THEN S ELSE Closure(more)

\* A group goes by its lowest client.
Group == [c \in Active |-> Min(Closure({c}))]
Groups == {Group[c] : c \in Active}
Members == [g \in Groups |-> {c \in Active : Group[c] = g}]
BufferGroup == [b \in Buffers |-> Group[Min(Writers[b])]]
FlagGroup == [f \in Striding |-> Group[Min({c \in Active : f \in Watched[c]})]]

\* The oldest round that is still in play in group g.
Oldest(g) ==
    LET flying == UNION {Flying(c) : c \in Members[g]}
        queued == {p \in UNION {Queued(c) : c \in Owners} : Group[p.client] = g}
    IN  Min({round[c] : c \in Members[g]} \cup ({p.round : p \in flying \cup queued} \ {Unmarked}))

\* From this round on, no read expects a label before step 0.
WarmUp == (MaxLag + Period - 1) \div Period

Wrapped ==
    LET origin == TLCEval([g \in Groups |-> Oldest(g)])
        Round(c, r) == IF r = Unmarked THEN r ELSE r - origin[Group[c]]
        Packet(p) == <<p.client, Round(p.client, p.round), p.op, p.copy.to, p.loaded>>
        \* Every label up to Blank is older than any read or write to come.
        Since(b, label) ==
            Newer(Blank, label - LabelOf(Period * origin[BufferGroup[b]], 0, VersionCount))
    IN  <<[g \in Groups |-> IF origin[g] < WarmUp THEN origin[g] ELSE WarmUp],
          [c \in Active |-> <<Round(c, round[c]), {<<Packet(p), net[c][p]>> : p \in Flying(c)}>>],
          [c \in Owners |-> [i \in DOMAIN fifo[c] |-> Packet(fifo[c][i])]],
          [b \in Buffers |->
              [part \in Ranges[b] |-> <<Since(b, newest[b][part]), Since(b, newestPlain[b][part])>>]],
          [f \in AllFlags |->
              IF f \in Striding THEN ValueIn(-origin[FlagGroup[f]], flag[f], Stride[f]) ELSE flag[f]],
          pc, left, backlog, violation>>

-----------------------------------------------------------------------------
WithinDrift ==
    \A g \in Groups : LET oldest == Oldest(g) IN \A c \in Members[g] : round[c] - oldest <= MaxDrift

WithinPackets ==
    /\ \A c \in Active : \A p \in Flying(c) : net[c][p] <= MaxPackets
    /\ \A c \in Active : Posts(Current(c)) => left[c] <= MaxPackets
    /\ \A c \in Owners : Len(fifo[c]) <= MaxPackets

WithinBacklog == \A k \in AllCounters : \A c \in Waiters[k] : backlog[k][c] - Start[k] <= MaxBacklog

WithinStates == event.action = "start" \/ TLCGet("distinct") <= MaxStates
=============================================================================

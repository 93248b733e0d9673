----------------------------- MODULE TraceMachine -----------------------------
(***************************************************************************)
(* Is a recorded run an execution of the machine? Each entry of the trace  *)
(* must be an action that is enabled and that yields exactly that event.   *)
(* No entry is skipped and no action is supplied.                          *)
(*                                                                         *)
(* There is one path, so the number of states says how far it went. The    *)
(* end is printed rather than signalled by an invariant, which would have  *)
(* TLC print every state on the way.                                       *)
(***************************************************************************)
EXTENDS Machine, TLC

\* A sequence of <<action, client, round, op, to, count>>, standing for `count` such actions; but
\* a "choose" is one action, whose count is the number chosen.
CONSTANT Trace

VARIABLES
    entry,  \* the entry to follow next
    taken   \* how many of its actions have been taken

Follow(e) ==
    LET c == e.client
        Named == {p \in Flying(c) : p.op = e.op /\ p.round = e.round /\ p.copy.to = e.to}
    IN  /\ c \in Active
        /\ CASE e.action = "choose" -> e.count \in Bursts /\ Choose(c, e.count)
             [] e.action = "inject" -> Inject(c)
             [] e.action = "fetch" -> \E p \in Named : Fetch(p)
             [] e.action = "land" -> \E p \in Named : Land(p)
             [] e.action = "enqueue" -> \E p \in Named : Enqueue(p)
             [] e.action = "pop" -> e.to \in Active /\ Pop(e.to)
             [] e.action \in Instants -> Instant(c)
        /\ event' = e

TraceInit == Init /\ entry = 1 /\ taken = 0

TraceNext ==
    /\ violation = "none" /\ entry <= Len(Trace)
    /\ \E t \in {Trace[entry]} :
        /\ \E e \in {[action |-> t[1], client |-> t[2], round |-> t[3], op |-> t[4], to |-> t[5],
                      count |-> IF t[1] = "choose" THEN t[6] ELSE 1]} : Follow(e)
        /\ IF t[1] = "choose" \/ taken + 1 = t[6]
           THEN entry' = entry + 1 /\ taken' = 0
           ELSE entry' = entry /\ taken' = taken + 1

TraceSpec == TraceInit /\ [][TraceNext]_<<vars, entry, taken>>

\* As a view, this spares TLC from fingerprinting the whole machine at each event.
Progress == <<entry, taken>>

\* Always true.
Announce ==
    IF violation # "none" THEN PrintT(<<"violated", violation>>)
    ELSE entry > Len(Trace) => PrintT(<<"accepted", Len(Trace)>>)
=============================================================================

--------------------------- MODULE MCBufferReuse ---------------------------
(* Three users and three steps, so that every buffer is reused twice. *)
EXTENDS BufferReuse

Uneven == <<2, 1, 2>>

\* User 2 has no forces to return, and so sends nothing.
OneSilent == <<2, 0, 2>>

\* Reachable: forces are at home while positions still travel to another user.
NoOverlap == ~\E p \in InFlight(outbound) : forceCount[p[1]] > 0
=============================================================================

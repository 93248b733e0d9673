---------------------------- MODULE MCStoredFlag ----------------------------
(* Five steps through two slots, so that each is reused and one store can follow another. *)
EXTENDS StoredFlag

\* Reachable: the flag has gone past the value that the receiver awaits.
NeverAhead == flag <= read + 1
=============================================================================

--------------------------- MODULE IndBufferReuse ---------------------------
(***************************************************************************)
(* Why BufferReuse is safe, for these homes and users, any numbers of      *)
(* packets and any number of steps.                                        *)
(***************************************************************************)
EXTENDS BufferReuse, Apalache

OVERRIDE_Homes == 1..3
OVERRIDE_Users == 1..4

\* @type: (Int -> Int) => Int;
Sum(f) == LET Add(total, n) == total + f[n] IN ApaFoldSet(Add, 0, DOMAIN f)

Parameters == /\ Steps \in Nat
              /\ Packets \in Nat /\ Packets >= 1
              /\ Replies \in [Users -> Nat] /\ \A u \in Users : Replies[u] >= 1
              /\ Target = Sum(Replies)

Safety == NoOverwrite /\ FreshForces

\* The packets that were sent and not yet used: positions from h to u, and forces from u to h.
Offered(h, u) == IF begun[h] > computed[u] THEN Packets ELSE 0
Returned(h, u) == IF computed[u] > step[h] THEN Replies[u] ELSE 0

Weakened ==
    /\ TypeOK
    /\ \A h \in Homes : begun[h] <= step[h] + 1
    /\ \A u \in Users :
        /\ forces[u] = computed[u]
        /\ positionCount[u] = Sum([h \in Homes |-> Offered(h, u) - outbound[<<h, u>>]])
    /\ \A h \in Homes, u \in Users : step[h] <= computed[u] /\ computed[u] <= begun[h]
    /\ FreshForces

\* A home has counted the forces of its open step that have landed, and no others.
Inductive ==
    /\ Weakened
    /\ \A h \in Homes : forceCount[h] = Sum([u \in Users |-> Returned(h, u) - inbound[<<h, u>>]])
=============================================================================

--------------------------- MODULE IndCountedWrite --------------------------
(***************************************************************************)
(* Why CountedWrite is safe, for these senders and any numbers of packets. *)
(***************************************************************************)
EXTENDS CountedWrite, Apalache

OVERRIDE_Senders == 1..32

\* @type: (Int -> Int) => Int;
Sum(f) == LET Add(total, s) == total + f[s] IN ApaFoldSet(Add, 0, Senders)

Parameters == /\ Packets \in [Senders -> Nat]
              /\ Target = Sum(Packets)
              /\ Bug = "none"

Safety == NoPrematureRead

Weakened == /\ TypeOK
            /\ counter = Sum(counted)
            /\ \A s \in Senders : stored[s] + flying[s] = sent[s] /\ sent[s] <= Packets[s]
            /\ Safety

\* No sender can exceed its share, so the total is reached only when all have.
Inductive == Weakened /\ \A s \in Senders : counted[s] <= stored[s]
=============================================================================

--------------------------- MODULE IndBackpressure --------------------------
(***************************************************************************)
(* Why Backpressure is safe, for these nodes, any load and any depth,      *)
(* provided that nodes poll wherever they block or that the load fits.     *)
(***************************************************************************)
EXTENDS Backpressure, Apalache

OVERRIDE_Nodes == 1..5

\* The sum of f over the links into n.
\* @type: (<<Int, Int>> -> Int, Int) => Int;
Into(f, n) ==
    LET Add(total, m) == IF m = n THEN total ELSE total + f[<<m, n>>] IN ApaFoldSet(Add, 0, Nodes)

Parameters ==
    /\ Load \in [Links -> Nat]
    /\ Depth \in Nat /\ Depth >= 1
    /\ Polls \in SUBSET {"post", "wait"}
    /\ Polls = {"post", "wait"} \/ \A n \in Nodes : Into(Load, n) <= Depth
    /\ Bug = "none"

Safety == Bounded /\ Lossless /\ JamsCanClear

Weakened == TypeOK /\ Safety

\* A FIFO holds only what was sent to it, so one that fits its load never jams.
Inductive == /\ TypeOK /\ Bounded /\ Lossless
             /\ \A n \in Nodes : level[n] = Into(queued, n)
=============================================================================

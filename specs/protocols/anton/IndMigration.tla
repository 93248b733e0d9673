---------------------------- MODULE IndMigration ----------------------------
(***************************************************************************)
(* Why Migration is safe, for these nodes, which are all neighbours, these *)
(* atoms, which start anywhere, any depth of FIFO, either backpressure,    *)
(* and an ordered or a fenced flag.                                        *)
(***************************************************************************)
EXTENDS Migration, Apalache

OVERRIDE_Nodes == 1..4
OVERRIDE_Atoms == 1..3
OVERRIDE_Links == {l \in Nodes \X Nodes : l[1] # l[2]}

Parameters == /\ Home \in [Atoms -> Nodes]
              /\ Depth \in Nat /\ Depth >= 1
              /\ Reach \in {"pair", "network"}
              /\ Fenced \in BOOLEAN
              /\ Bug = "none"

Safety == OnePlace /\ NoStraggler

\* @type: <<Int, Int>> => Bool;
Landed(l) == pc[l[1]] # "post" /\ flags[l] = 0

Weakened ==
    /\ TypeOK
    /\ OnePlace
    /\ \A l \in Links : flags[l] <= IF pc[l[1]] = "post" THEN 0 ELSE 1
    /\ \A n \in Nodes :
        /\ IF pc[n] \in {"post", "wait"}
           THEN counter[n] = Cardinality({l \in Into(n) : Landed(l)})
           ELSE \A l \in Into(n) : Landed(l)
        /\ pc[n] = "done" => fifo[n] = {} /\ popped[n] = {}

\* A flag sweeps its link clean.
Inductive == Weakened /\ \A l \in Links : Landed(l) => flying[l] = {}
=============================================================================

------------------------------ MODULE MCMDStep ------------------------------
(***************************************************************************)
(* Two nodes, one of which starts with two atoms: enough to jam a FIFO of  *)
(* depth 1.  A third node would raise a step's packets of positions and    *)
(* forces from 8 to 18, and each can double the states.                    *)
(***************************************************************************)
EXTENDS MDStep

Ring2 == <<2>>
Together == [a \in Atoms |-> <<1>>]

\* Reachable: atoms reach a node that is still waiting for that step's forces.
NoEarlyAtom == \A n \in Nodes : Phase(n) = "forces" => fifo[n] = {}
=============================================================================

-------------------------------- MODULE Fifos -------------------------------
(***************************************************************************)
(* FIFO backpressure, in two strengths. With "pair", a message waits in    *)
(* the network while its FIFO is full. With "network" it may join a full   *)
(* FIFO, and until the owner pops, nothing is injected, fetched or         *)
(* delivered anywhere.                                                     *)
(*                                                                         *)
(* Source: Anton's message FIFOs, in Dror et al. (SC10), who do not say    *)
(* how far the backpressure reaches. Omits the network's own buffers: a    *)
(* jam is the worst that finite ones can do.                               *)
(***************************************************************************)
EXTENDS Integers

\* Whether one more message may join a FIFO that holds `level`.
Admits(level, depth, backpressure) == backpressure = "network" \/ level < depth

Jams(level, depth) == level > depth
=============================================================================

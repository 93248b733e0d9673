------------------------------- MODULE InOrder ------------------------------
(***************************************************************************)
(* The in-order flag and the fence, the network's only promises. Both hold *)
(* within a lane: the traffic from one client to one client. An ordered    *)
(* packet stays behind the earlier ordered ones, and a fenced packet       *)
(* behind all earlier ones.                                                *)
(*                                                                         *)
(* Source: the in-order flag of Anton, in Dror et al. (SC10); the fence is *)
(* a one-way form of OpenSHMEM's. Omits fetches, which nothing orders.     *)
(***************************************************************************)
EXTENDS Integers

\* Operation i of round r comes before operation j of round s. The packets of one run of one
\* operation are alike, so none of them is earlier.
Earlier(r, i, s, j) == r < s \/ (r = s /\ i < j)

\* Whether packet p must not overtake q, an earlier one in its lane.
\* @type: ({ ordered: Bool, fence: Bool, a }, { ordered: Bool, b }) => Bool;
StaysBehind(p, q) == p.fence \/ (p.ordered /\ q.ordered)
=============================================================================

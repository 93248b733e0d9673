------------------------------ MODULE Versions ------------------------------
(***************************************************************************)
(* Buffer reuse. Each write has a label, its logical time, and a read      *)
(* expects one: it must see every overlapping write up to that label, and  *)
(* no later one. A buffer is known by the newest labels that have landed   *)
(* in it.                                                                  *)
(*                                                                         *)
(* Source: Anton's rule that the dataflow frees a buffer, in Dror et al.   *)
(* (SC10). Omits the data.                                                 *)
(***************************************************************************)
EXTENDS Integers

\* Labels go by step, then by version, of which a step has `versions`. They are even, to leave room
\* for clearing the data of a label, which is a write half a version later.
LabelOf(step, version, versions) == 2 * (step * versions + version)
Cleared(label) == label + 1

\* Ranges are from `first` up to `end`.
\* @type: ({ first: Int, end: Int }, { first: Int, end: Int }) => Bool;
Overlap(a, b) == a.first < b.end /\ b.first < a.end

\* A read is premature while a write that it needs has not landed. Before step 0 it needs none.
Needs(expected, label) == expected >= 0 /\ label <= expected

\* Data of a later label has landed. To a read that is an overwrite, and it makes a write stale.
Superseded(label, landed) == landed > label

Newer(landed, label) == IF label > landed THEN label ELSE landed
=============================================================================

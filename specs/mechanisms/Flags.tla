-------------------------------- MODULE Flags -------------------------------
(***************************************************************************)
(* Stored flags. A flag holds the value that was last stored in it, and an *)
(* await tests that value and consumes nothing. So unlike a count, a store *)
(* can be overtaken or missed.                                             *)
(*                                                                         *)
(* Source: put-with-signal and wait-until in OpenSHMEM and NVSHMEM. Omits  *)
(* the flag's width: values never wrap.                                    *)
(***************************************************************************)
EXTENDS Integers

\* Each round adds the flag's stride to the value that an operation stores or awaits.
ValueIn(r, value, stride) == value + r * stride

Passes(test, held, wanted) ==
    CASE test = "==" -> held = wanted
      [] test = ">=" -> held >= wanted

\* Whether one of value, value + stride, value + 2 * stride, ... passes.
SomePasses(test, value, stride, wanted) ==
    IF stride = 0 \/ value >= wanted THEN Passes(test, value, wanted)
    ELSE Passes(test, wanted + ((stride - ((wanted - value) % stride)) % stride), wanted)
=============================================================================

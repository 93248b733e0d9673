(** Extraction of the checker, the validator and the step function to OCaml.

    Integers become OCaml's, and arithmetic goes through checked.ml, which raises an exception
    where a result would not fit. No way to take an integer apart is given, so if the code came to
    use an operation that is not listed here, it would not compile. *)

From Coq Require Import Extraction ExtrOcamlBasic.
From Tallyproof Require Import Machine Explore Checker.Check Checker.Paces Checker.Strands.
From Tallyproof Require Checker.Dict Validator.Validate.

Extract Inductive nat => "int" ["0" "Checked.add 1"]
  "(fun zero succ n -> if n = 0 then zero () else succ (n - 1))".
Extract Inductive positive => "int" ["Checked.double_plus_one" "Checked.double" "1"].
Extract Inductive Z => "int" ["0" "" "Checked.sub 0"].

Extract Inlined Constant Z.add => "Checked.add".
Extract Inlined Constant Z.sub => "Checked.sub".
Extract Inlined Constant Z.mul => "Checked.mul".
Extract Inlined Constant Z.div => "Checked.div".
Extract Inlined Constant Z.modulo => "Checked.modulo".
Extract Inlined Constant Z.min => "Checked.min".
Extract Inlined Constant Z.max => "Checked.max".
Extract Inlined Constant Z.eqb => "Checked.eqb".
Extract Inlined Constant Z.leb => "Checked.leb".
Extract Inlined Constant Z.ltb => "Checked.ltb".
Extract Inlined Constant Z.to_nat => "(Checked.max 0)".
Extract Inlined Constant Z.of_nat => "(Checked.max 0)".

(** OCaml's library stands in for Coq's, so that the output holds only this project's code. *)
Extract Inlined Constant fst => "fst".
Extract Inlined Constant snd => "snd".
Extract Inlined Constant negb => "not".
Extract Inlined Constant implb => "(fun a b -> not a || b)".
Extract Inlined Constant app => "List.append".
Extract Inlined Constant length => "List.length".
Extract Inlined Constant map => "List.map".
Extract Inlined Constant existsb => "List.exists".
Extract Inlined Constant forallb => "List.for_all".
Extract Inlined Constant fold_left => "(fun f l a -> List.fold_left f a l)".
Extract Inlined Constant seq => "(fun first n -> List.init n (Checked.add first))".

(** Dictionaries become hash tables. The Makefile refuses output with a cast in it, so OCaml's
    types show that the code reaches them through these functions alone. *)
Extract Constant Dict.dict "'a" => "'a In_place.t".
Extract Inlined Constant Dict.empty => "In_place.empty".
Extract Inlined Constant Dict.get => "In_place.get".
Extract Inlined Constant Dict.put => "In_place.put".

Separate Extraction Tallyproof.Machine check check_paces unrolled check_folded shows
  Validate.first_tracker Validate.feed Validate.position.

(* Extracted from Dict.v by make -C proofs extract. Do not edit. *)

type 'a dict = 'a In_place.t



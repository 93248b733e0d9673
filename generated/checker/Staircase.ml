(* Extracted from Staircase.v by make -C proofs extract. Do not edit. *)

type weights =
| Empty
| Node of int * int * int * weights * weights

(** val add_weight : int -> int -> int -> int -> weights -> weights **)

let rec add_weight first stop key weight = function
| Empty -> Node (key, weight, 0, Empty, Empty)
| Node (k, w, lower, low, high) ->
  let middle = Checked.div (Checked.add first stop) (Checked.double 1) in
  if Checked.eqb key k
  then Node (k, (Checked.add w weight), lower, low, high)
  else if Checked.ltb key middle
       then Node (k, w, (Checked.add lower weight),
              (add_weight first middle key weight low), high)
       else Node (k, w, lower, low, (add_weight middle stop key weight high))

(** val weight_below : int -> int -> int -> weights -> int **)

let rec weight_below first stop x = function
| Empty -> 0
| Node (k, w, lower, low, high) ->
  let middle = Checked.div (Checked.add first stop) (Checked.double 1) in
  Checked.add (if Checked.ltb k x then w else 0)
    (if Checked.leb x middle
     then weight_below first middle x low
     else Checked.add lower (weight_below middle stop x high))

type staircase = { ground : int; stairs : weights }

(** val level_ground : staircase **)

let level_ground =
  { ground = 0; stairs = Empty }

(** val add_stair : int -> int -> int -> staircase -> staircase **)

let add_stair size edge weight s =
  let round = Checked.div edge size in
  { ground = (Checked.sub s.ground (Checked.mul weight round)); stairs =
  (add_weight 0 size (Checked.sub edge (Checked.mul round size)) weight
    s.stairs) }

(** val height_at : int -> int -> staircase -> int **)

let height_at size x s =
  Checked.add s.ground (weight_below 0 size x s.stairs)

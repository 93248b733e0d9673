(** A sum of terms [weight * strides (x - edge) size], ready to be asked for many x from 0 to
    size - 1. Adding a term and asking both take time logarithmic in the size. *)

From Tallyproof Require Import Machine Checker.Loops.

(** Weights by key. Each level halves an interval of keys, and [lower] is the sum of [low]. *)
Inductive weights := Empty | Node (key weight lower : Z) (low high : weights).

Fixpoint add_weight (first stop key weight : Z) (t : weights) : weights :=
  match t with
  | Empty => Node key weight 0 Empty Empty
  | Node k w lower low high =>
      let middle := (first + stop) / 2 in
      if key =? k then Node k (w + weight) lower low high
      else if key <? middle then Node k w (lower + weight) (add_weight first middle key weight low) high
      else Node k w lower low (add_weight middle stop key weight high)
  end.

Fixpoint weight_below (first stop x : Z) (t : weights) : Z :=
  match t with
  | Empty => 0
  | Node k w lower low high =>
      let middle := (first + stop) / 2 in
      (if k <? x then w else 0) +
      (if x <=? middle then weight_below first middle x low else lower + weight_below middle stop x high)
  end.

Record staircase := { ground : Z; stairs : weights }.

Definition level_ground : staircase := {| ground := 0; stairs := Empty |}.

Definition add_stair (size edge weight : Z) (s : staircase) : staircase :=
  let round := edge / size in
  {| ground := ground s - weight * round;
     stairs := add_weight 0 size (edge - round * size) weight (stairs s) |}.

Definition height_at (size x : Z) (s : staircase) : Z := ground s + weight_below 0 size x (stairs s).

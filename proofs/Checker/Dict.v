(** Dictionaries with three integers for a key, and a default.

    Extract.v makes them hash tables that are changed in place. Those stop the program if a
    dictionary is used again after a [put] on it, so no verified code does that. *)

From Tallyproof Require Import Machine.

Definition dict (A : Type) : Type := Z -> Z -> Z -> A.

Definition empty {A} (default : A) : dict A := fun _ _ _ => default.
Definition get {A} (D : dict A) (x y z : Z) : A := D x y z.
Definition put {A} (D : dict A) (x y z : Z) (v : A) : dict A :=
  fun x' y' z' => if (x' =? x) && (y' =? y) && (z' =? z) then v else D x' y' z'.

(** Loops and rounding for the checker. The loops run in constant stack space. *)

From Tallyproof Require Import Machine.

Fixpoint first_from {A} (fuel : nat) (i : Z) (f : Z -> option A) : option A :=
  match fuel with
  | O => None
  | S fuel => match f i with None => first_from fuel (i + 1) f | found => found end
  end.

Fixpoint all_from (fuel : nat) (i : Z) (f : Z -> bool) : bool :=
  match fuel with O => true | S fuel => f i && all_from fuel (i + 1) f end.

Fixpoint fold_from {A} (fuel : nat) (i : Z) (f : A -> Z -> A) (a : A) : A :=
  match fuel with O => a | S fuel => fold_from fuel (i + 1) f (f a i) end.

(** Over 0, 1, ..., n - 1. *)
Definition first_below {A} (n : Z) (f : Z -> option A) : option A := first_from (Z.to_nat n) 0 f.
Definition all_below (n : Z) (f : Z -> bool) : bool := all_from (Z.to_nat n) 0 f.
Definition fold_below {A} (n : Z) (f : A -> Z -> A) (a : A) : A := fold_from (Z.to_nat n) 0 f a.
Definition sum_below (n : Z) (f : Z -> Z) : Z := fold_below n (fun sum i => sum + f i) 0.

(** Over a list whose members are numbered from [i]. *)
Fixpoint all_numbered {A} (i : Z) (f : Z -> A -> bool) (l : list A) : bool :=
  match l with [] => true | x :: l => f i x && all_numbered (i + 1) f l end.

Definition unless {A} (ok : bool) (why : A) : option A := if ok then None else Some why.
Definition below (i n : Z) : bool := (0 <=? i) && (i <? n).

(** The least q with [distance <= q * stride]. The two common answers need no division. *)
Definition strides (distance stride : Z) : Z :=
  if (0 <? distance) && (distance <=? stride) then 1
  else if (distance <=? 0) && (0 <? distance + stride) then 0
  else (distance + stride - 1) / stride.

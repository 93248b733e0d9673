(** Whether two operations are the same. *)

From Tallyproof Require Import Machine.

Definition same_option {A} (alike : A -> A -> bool) (a b : option A) : bool :=
  match a, b with Some x, Some y => alike x y | None, None => true | _, _ => false end.

Fixpoint same_list (a b : list Z) : bool :=
  match a, b with x :: a, y :: b => (x =? y) && same_list a b | [], [] => true | _, _ => false end.

Definition same_bool (a b : bool) : bool := if a then b else negb b.
Definition same_number (a b : Z) : bool := a =? b.

Definition same_access (a b : access) : bool :=
  (buffer a =? buffer b) && (version a =? version b) && same_option same (bytes a) (bytes b).

Definition same_read (a b : access * Z) : bool := same_access (fst a) (fst b) && (snd a =? snd b).

Definition same_write (a b : access * sort) : bool :=
  same_access (fst a) (fst b) &&
  match snd a, snd b with
  | Plain, Plain | Accumulating, Accumulating => true
  | Zeros x, Zeros y => x =? y
  | _, _ => false
  end.

(** An await is like nothing, as its value depends on the length of the round. *)
Definition same_course (a b : course) : bool :=
  match a, b with
  | Packets x, Packets y | Messages x, Messages y => x =? y
  | Local (Waits k x), Local (Waits k' y) => same k k' && (x =? y)
  | Local (Resets k), Local (Resets k') => same k k'
  | Local AtOnce, Local AtOnce | Local Drains, Local Drains | Local Quiets, Local Quiets => true
  | _, _ => false
  end.

Definition same_op (a b : op) : bool :=
  same_course (does a) (does b) && same_bool (polls a) (polls b) && (holder a =? holder b) &&
  same_list (targets a) (targets b) &&
  same_bool (is_ordered a) (is_ordered b) && same_bool (is_fenced a) (is_fenced b) &&
  same_option same_read (reads a) (reads b) && same_option same_write (writes a) (writes b) &&
  same_option same (stores a) (stores b) && same_option same_number (counts a) (counts b) &&
  same_option same_number (counts_fetch a) (counts_fetch b).

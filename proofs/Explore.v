(** Deciding the violations of one state, for tests that run the machine beside its two other
    statements. The checker uses none of this. *)

From Tallyproof Require Import Machine.

Section Explore.
Variable T : table.

(** Some instance before a client's [horizon] has the property. *)
Definition some_instance (horizon : client -> Z) (has : client -> Z -> bool) : bool :=
  existsb (fun c => active T c && existsb (has c) (range (horizon c))) (range (clients T)).

(** Writes more than a round ahead of their client need no look: the same write, a round
    earlier, has not landed either. *)
Definition some_write (s : state) (d : client) (x : access)
    (has : client -> Z -> access * sort -> bool) : bool :=
  some_instance (fun c => pc s c + size T c) (fun c n =>
    match writes (op_of T c n) with
    | Some w => existsb (Z.eqb d) (receivers (op_of T c n)) && overlap x (fst w) && has c n w
    | None => false
    end).

(** The action reads, and is at odds with a write. [odds] is told where, and what it expects. *)
Definition bad_read (s : state) (a : action)
    (odds : client -> Z * Z -> client -> Z -> access * sort -> bool) : bool :=
  match reading s a with
  | Some (c, n) =>
      let d := holder (op_of T c n) in
      match reads (op_of T c n) with
      | Some r => some_write s d (fst r) (odds d (expected T c n r))
      | None => false
      end
  | None => false
  end.

Definition bad_write (s : state) (a : action) : bool :=
  match landing T s a with
  | Some (c, n, d) =>
      match writes (op_of T c n) with
      | Some w => some_write s d (fst w) (fun c' n' w' =>
          (is_plain w || is_plain w') && older (label T c n w) (label T c' n' w') &&
          some_landed T s c' n' d)
      | None => false
      end
  | None => false
  end.

Definition loses_counts (s : state) (c : client) : bool :=
  match does (op_of T c (pc s c)) with
  | Local (Resets k) => 0 <? unwaited s c k
  | Local (AtOnce | Waits _ _ | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => false
  end.

Definition overflows (s : state) (c : client) (n : Z) : bool :=
  match does (op_of T c n) with
  | Local (Waits k _) => capacity T k <? unwaited s c k
  | Local (AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => false
  end.

(** The state has the violation, or the action would commit it. Deadlock needs a search. *)
Definition shows (s : state) (a : action) (v : kind) : bool :=
  match v with
  | PrematureRead => bad_read s a (fun d t c n w =>
      (0 <=? fst t) && negb (older t (label T c n w)) && negb (all_landed T s c n d))
  | Overwrite => bad_read s a (fun d t c n w => older t (label T c n w) && some_landed T s c n d)
  | StaleWrite => bad_write s a
  | LostCount => some_instance (fun _ => 1) (fun c _ => loses_counts s c)
  | CounterOverflow => some_instance (size T) (overflows s)
  | Deadlock => false
  end.

End Explore.

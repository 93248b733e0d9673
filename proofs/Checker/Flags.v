(** Checks on flags: the stores land in one order, and each await is a wait for one of them. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order.

(** The least q from 0 on for which [held - q * stride] passes the test. *)
Definition first_pass (how : test) (held wanted stride : Z) : option Z :=
  if passes how held wanted then Some 0
  else when ((wanted <? held) && (0 <? stride) && ((held - wanted) mod stride =? 0))
            ((held - wanted) / stride).

Definition is_lower_bound (how : test) : bool := match how with AtLeast => true | Equal => false end.

(** The store with the number [x] has been replaced before the await begins. *)
Definition gone (a : await_hints) (x : Z) : bool :=
  match since a with Some first => x <? first | None => false end.

Section Flags.
Variables (T : table) (C : certificate).

Definition stored_by (e : event) : name * Z :=
  match stores (op_of T (who e) (instance e)) with Some store => store | None => (0, 0) end.

Definition stored_value (f : place) (h : flag_hints) (x : Z) : Z :=
  let n := items (storers h) in snd (stored_by (item (storers h) (x mod n))) + x / n * flag_stride T f.

Definition flag_listed (f : place) : bool := listed (flags C) (flag_slot C f) f.

Definition stores_listed (c : client) (i : Z) : bool :=
  match stores (program T c i) with
  | None => true
  | Some (f, _) =>
      forallb (fun d =>
        let e := completion T c i d in
        negb (flag_listed (d, f)) || event_listed (storers (flag_info C (d, f))) (store_slot C e) e)
        (receivers (program T c i))
  end.

Definition store_real (f : place) (j : Z) (e : event) : bool :=
  let o := op_of T (who e) (instance e) in
  active T (who e) && below (instance e) (size T (who e)) &&
  same_event e (completion T (who e) (instance e) (fst f)) &&
  (if injects o then sends_to T C (who e) (instance e) (fst f) && (packets_of o =? 1) else holder o =? fst f) &&
  (if stores o then fst (stored_by e) =? snd f else false) && (store_slot C e =? j).

Definition stores_in_order (f : place) : bool :=
  let h := flag_info C f in
  (0 <=? flag_stride T f) && (0 <? items (storers h)) &&
  all_below (items (storers h)) (fun j =>
    store_real f j (item (storers h) j) &&
    lands_after T C (numbered T (storers h) (j + 1)) (item (storers h) j) &&
    (negb (rising h) || (stored_value f h j <=? stored_value f h (j + 1)))).

Section Await.
Variables (c : client) (i : Z) (f : place) (how : test) (wanted : Z).

(** Every earlier value that passes is gone: [held] is that of the store [x], and stands for that
    store in earlier rounds too. *)
Definition stale_values_gone (h : flag_hints) (a : await_hints) (held x : Z) : bool :=
  match first_pass how held wanted (flag_stride T f) with
  | Some q => gone a (x - q * items (storers h))
  | None => true
  end.

(** The await cannot pass before the store [x] has landed. *)
Definition waits_for (h : flag_hints) (a : await_hints) (x : Z) : bool :=
  let n := items (storers h) in
  let first_round := Z.max 0 (strides (0 - x) n) in
  let looked_at := match since a with Some first => Z.min n (x - first) | None => n end in
  match since a with
  | Some first => follows T C (begun c i) (numbered T (storers h) first)
  | None => true
  end &&
  stale_values_gone h a (flag_start T f - first_round * flag_stride T f) (-1 - first_round * n) &&
  (rising h && (stored_value f h (x - 1) <? wanted) ||
   all_below looked_at (fun j => stale_values_gone h a (stored_value f h (x - 1 - j)) (x - 1 - j))).

(** From the store [latest] on, the test holds until the await has completed. *)
Definition stays_true (h : flag_hints) (a : await_hints) : bool :=
  let holds_for n := all_below n (fun j => passes how (stored_value f h (latest a + j)) wanted) in
  ((0 <=? latest a) || (latest a =? -1) && passes how (flag_start T f) wanted) &&
  match spoiler a with
  | Some x =>
      (0 <=? x) && holds_for (x - latest a) && lands_after T C (numbered T (storers h) x) (passed c i)
  | None =>
      is_lower_bound how && rising h && holds_for 1 ||
      (is_lower_bound how || (flag_stride T f =? 0)) && holds_for (items (storers h))
  end.

End Await.

Definition await_of (o : op) : option (place * test * Z) :=
  match needs_of o with
  | Awaits f how wanted => Some (f, how, wanted)
  | AtOnce | Waits _ _ | Resets _ | Drains | Quiets => None
  end.

Definition await_follows_store (c : client) (i : Z) : bool :=
  match await_of (program T c i) with
  | Some (f, how, wanted) =>
      let a := await_info C c i in
      flag_listed f &&
      match awaited a with Some x => waits_for c i f how wanted (flag_info C f) a x | None => true end
  | None => true
  end.

Definition await_not_missed (c : client) (i : Z) : bool :=
  match await_of (program T c i) with
  | Some (f, how, wanted) => stays_true c i f how wanted (flag_info C f) (await_info C c i)
  | None => true
  end.

End Flags.

(** Checks on buffers, a cell at a time. A cell's accesses are sorted by time into layers, which go
    on through all rounds, and each layer has to come after the one before. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Certificate Order.

Definition usage_code (u : usage) : Z := match u with Reading => 0 | Replacing => 1 | Adding => 2 end.
Definition is_reading (u : usage) : bool := usage_code u =? 0.

(** Two accesses of different times have to keep their order. *)
Definition conflict (u v : usage) : bool := negb (usage_code u =? usage_code v) || (usage_code u =? 1).

(** A read comes between the writes that it expects and the next. *)
Definition write_time (l : Z * Z) : Z * Z := (fst l, 2 * snd l).
Definition read_time (l : Z * Z) : Z * Z := (fst l, 2 * snd l + 1).

(** One access to one cell, and the event that ends it. *)
Record visit := { cell : Z; time : Z * Z; purpose : usage; ending : event }.

(** Adds [f] of each cell that the bytes touch. *)
Fixpoint each_cell {A} (f : Z -> A) (part : option (Z * Z)) (t : cuts) (l : list A) : list A :=
  match t with
  | Cell number => f number :: l
  | Cut byte lower upper =>
      let (down, up) :=
        match part with
        | Some (first, stop) => (first <? byte, (byte <=? first) || (byte <? stop))
        | None => (true, true)
        end in
      let l := if up then each_cell f part upper l else l in
      if down then each_cell f part lower l else l
  end.

Definition opening (m : member) : event :=
  let e := final m in Event (stage_of e) (who e) (earliest m) (dest e).

Definition covers (m : member) (e : event) : bool :=
  if is_done e then is_done (final m) && (who (final m) =? who e) &&
                    (earliest m <=? instance e) && (instance e <=? instance (final m))
  else same_event (final m) e && (earliest m =? instance e).

(** Two members that are not shown to keep their order. *)
Record race := { first_use : usage; first_event : event; second_use : usage; second_event : event }.

Section Visits.
Variables (T : table) (cuts_at : place -> cuts).

Definition add_visits (d : client) (x : access) (t : Z * Z) (u : usage) (e : event) : list visit -> _ :=
  each_cell (fun number => {| cell := number; time := t; purpose := u; ending := e |})
            (bytes x) (cuts_at (d, buffer x)).

Definition read_visits (c : client) (i : Z) : list visit :=
  let o := op_of T c i in
  match reads o with
  | Some r =>
      let add e l := add_visits (holder o) (fst r) (read_time (expected T c i r)) Reading e l in
      if injects o then fold_left (fun l d => add (Event Fetched c i d) l) (targets o) []
      else add (passed c i) []
  | None => []
  end.

Definition visits (c : client) (i : Z) : list visit :=
  let o := op_of T c i in
  match writes o with
  | Some w =>
      let t := write_time (label T c i w) in
      let u := if is_plain w then Replacing else Adding in
      fold_left (fun l d => add_visits d (fst w) t u (completion T c i d) l) (receivers o) (read_visits c i)
  | None => read_visits c i
  end.

End Visits.

Section Buffers.
Variables (T : table) (C : certificate).

Definition layer_at (layers : slice layer) (x : Z) : layer := item layers (x mod items layers).

Definition opening_time (layers : slice layer) (x : Z) : Z * Z :=
  let t := opens_at (layer_at layers x) in (fst t + x / items layers * period T, snd t).

(** * The hints leave nothing out *)

Definition visit_listed (slot : Z * Z) (v : visit) : bool :=
  let (x, j) := slot in
  below (cell v) (items (cells C)) &&
  let layers := item (cells C) (cell v) in
  (0 <? items layers) &&
  let l := layer_at layers x in
  let t := opening_time layers x in
  (usage_code (use l) =? usage_code (purpose v)) &&
  (same (time v) t ||
   negb (conflict (use l) (use l)) && older t (time v) && older (time v) (opening_time layers (x + 1))) &&
  below j (items (members l)) && covers (item (members l) j) (shift T (0 - x / items layers) (ending v)).

Definition accesses_listed (c : client) (i : Z) : bool :=
  all_numbered 0 (fun number => visit_listed (visit_slot C c i number)) (visits T (cuts_of C) c i).

Definition layer_real (layers : slice layer) (x : Z) : bool :=
  let all := members (item layers x) in
  older (opening_time layers x) (opening_time layers (x + 1)) &&
  (0 <? items all) && implies T C (final (item all 0)) (opening (item all 0)).

Definition cell_real (layers : slice layer) : bool := all_below (items layers) (layer_real layers).

(** * Order *)

(** Nothing of the member happens before [e]. *)
Definition comes_after (u : usage) (m : member) (e : event) : bool :=
  (0 <? size T (who (final m))) &&
  if is_reading u then follows T C (begun (who (final m)) (earliest m)) e
  else lands_after T C (opening m) e.

(** A race between the layer [x] of round 0 and the one [back] before it. *)
Definition race_back (layers : slice layer) (x back : Z) : option race :=
  let later := item layers x in
  let sooner := layer_at layers (x - back) in
  let round := (x - back) / items layers in
  first_below (items (members sooner)) (fun j =>
    let e := shift T round (final (item (members sooner) j)) in
    first_below (items (members later)) (fun j' =>
      let m := item (members later) j' in
      if comes_after (use later) m e then None
      else Some {| first_use := use sooner; first_event := e;
                   second_use := use later; second_event := opening m |})).

(** The end of the layer's first member shows that this member has happened. That is not so of a
    post, which may send nothing. *)
Definition solid (l : layer) : bool :=
  let e := opening (item (members l) 0) in
  is_reading (use l) || is_done e ||
  (2 <=? height (stage_of e)) && (0 <? packets_of (op_of T (who e) (instance e))).

(** Each layer comes after those back to a solid one, and so after all. *)
Definition chained (layers : slice layer) : bool :=
  let after x back := if race_back layers x back then false else true in
  all_below (items layers) (fun x =>
    after x 1 && (solid (layer_at layers (x - 1)) || solid (layer_at layers (x - 2)) && after x 2)).

(** Where that fails, every pair of layers within a round. A read orders the writes around it. *)
Definition any_race (layers : slice layer) : option race :=
  first_below (items layers) (fun between =>
    first_below (items layers) (fun x =>
      let reads_at back := is_reading (use (layer_at layers (x - back))) in
      if conflict (use (item layers x)) (use (layer_at layers (x - (between + 1)))) &&
         (reads_at 0 || reads_at (between + 1) || all_below between (fun j => negb (reads_at (j + 1))))
      then race_back layers x (between + 1) else None)).

Definition cell_race (layers : slice layer) : option race :=
  if (2 <? items layers) && chained layers then None else any_race layers.

End Buffers.

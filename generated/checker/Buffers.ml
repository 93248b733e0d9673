(* Extracted from Buffers.v by make -C proofs extract. Do not edit. *)
open Certificate
open Loops
open Machine
open Order

(** val usage_code : usage -> int **)

let usage_code = function
| Reading -> 0
| Replacing -> 1
| Adding -> (Checked.double 1)

(** val is_reading : usage -> bool **)

let is_reading u =
  Checked.eqb (usage_code u) 0

(** val conflict : usage -> usage -> bool **)

let conflict u v =
  (||) (not (Checked.eqb (usage_code u) (usage_code v)))
    (Checked.eqb (usage_code u) 1)

(** val write_time : (int * int) -> int * int **)

let write_time l =
  ((fst l), (Checked.mul (Checked.double 1) (snd l)))

(** val read_time : (int * int) -> int * int **)

let read_time l =
  ((fst l), (Checked.add (Checked.mul (Checked.double 1) (snd l)) 1))

type visit = { cell : int; time : (int * int); purpose : usage; ending : event }

(** val each_cell :
    (int -> 'a1) -> (int * int) option -> cuts -> 'a1 list -> 'a1 list **)

let rec each_cell f part t l =
  match t with
  | Cell number -> (f number) :: l
  | Cut (byte, lower, upper) ->
    (match part with
     | Some p ->
       let (first, stop) = p in
       let down = Checked.ltb first byte in
       let up = (||) (Checked.leb byte first) (Checked.ltb byte stop) in
       let l0 = if up then each_cell f part upper l else l in
       if down then each_cell f part lower l0 else l0
     | None ->
       let down = true in
       let up = true in
       let l0 = if up then each_cell f part upper l else l in
       if down then each_cell f part lower l0 else l0)

(** val opening : member -> event **)

let opening m =
  let e = m.final in
  { stage_of = e.stage_of; who = e.who; instance = m.earliest; dest = e.dest }

(** val covers : member -> event -> bool **)

let covers m e =
  if is_done e
  then (&&)
         ((&&) ((&&) (is_done m.final) (Checked.eqb m.final.who e.who))
           (Checked.leb m.earliest e.instance))
         (Checked.leb e.instance m.final.instance)
  else (&&) (same_event m.final e) (Checked.eqb m.earliest e.instance)

type race = { first_use : usage; first_event : event; second_use : usage;
              second_event : event }

(** val add_visits :
    ((int * int) -> cuts) -> int -> access -> (int * int) -> usage -> event
    -> visit list -> visit list **)

let add_visits cuts_at d x t u e =
  each_cell (fun number -> { cell = number; time = t; purpose = u; ending =
    e }) x.bytes (cuts_at (d, x.buffer))

(** val read_visits :
    table -> ((int * int) -> cuts) -> int -> int -> visit list **)

let read_visits t cuts_at c i =
  let o = op_of t c i in
  (match o.reads with
   | Some r ->
     let add = fun e l ->
       add_visits cuts_at o.holder (fst r) (read_time (expected t c i r))
         Reading e l
     in
     if injects o
     then (fun f l a -> List.fold_left f a l) (fun l d ->
            add { stage_of = Fetched; who = c; instance = i; dest = d } l)
            o.targets []
     else add (passed c i) []
   | None -> [])

(** val visits :
    table -> ((int * int) -> cuts) -> int -> int -> visit list **)

let visits t cuts_at c i =
  let o = op_of t c i in
  (match o.writes with
   | Some w ->
     let t0 = write_time (label t c i w) in
     let u = if is_plain w then Replacing else Adding in
     (fun f l a -> List.fold_left f a l) (fun l d ->
       add_visits cuts_at d (fst w) t0 u (completion t c i d) l)
       (receivers o) (read_visits t cuts_at c i)
   | None -> read_visits t cuts_at c i)

(** val layer_at : layer slice -> int -> layer **)

let layer_at layers x =
  layers.item (Checked.modulo x layers.items)

(** val opening_time : table -> layer slice -> int -> int * int **)

let opening_time t layers x =
  let t0 = (layer_at layers x).opens_at in
  ((Checked.add (fst t0) (Checked.mul (Checked.div x layers.items) t.period)),
  (snd t0))

(** val visit_listed :
    table -> certificate -> (int * int) -> visit -> bool **)

let visit_listed t c slot v =
  let (x, j) = slot in
  (&&) (below v.cell (cells c).items)
    (let layers = (cells c).item v.cell in
     (&&) (Checked.ltb 0 layers.items)
       (let l = layer_at layers x in
        let t0 = opening_time t layers x in
        (&&)
          ((&&)
            ((&&) (Checked.eqb (usage_code l.use) (usage_code v.purpose))
              ((||) (same v.time t0)
                ((&&) ((&&) (not (conflict l.use l.use)) (older t0 v.time))
                  (older v.time (opening_time t layers (Checked.add x 1))))))
            (below j l.members.items))
          (covers (l.members.item j)
            (shift t (Checked.sub 0 (Checked.div x layers.items)) v.ending))))

(** val accesses_listed : table -> certificate -> int -> int -> bool **)

let accesses_listed t c c0 i =
  all_numbered 0 (fun number -> visit_listed t c (c.visit_slot c0 i number))
    (visits t c.cuts_of c0 i)

(** val layer_real : table -> certificate -> layer slice -> int -> bool **)

let layer_real t c layers x =
  let all = (layers.item x).members in
  (&&)
    ((&&)
      (older (opening_time t layers x)
        (opening_time t layers (Checked.add x 1))) (Checked.ltb 0 all.items))
    (implies t c.order (all.item 0).final (opening (all.item 0)))

(** val cell_real : table -> certificate -> layer slice -> bool **)

let cell_real t c layers =
  all_below layers.items (layer_real t c layers)

(** val comes_after :
    table -> certificate -> usage -> member -> event -> bool **)

let comes_after t c u m e =
  (&&) (Checked.ltb 0 (t.size m.final.who))
    (if is_reading u
     then follows t c.order (begun m.final.who m.earliest) e
     else lands_after t c.order (opening m) e)

(** val race_back :
    table -> certificate -> layer slice -> int -> int -> race option **)

let race_back t c layers x back =
  let later = layers.item x in
  let sooner = layer_at layers (Checked.sub x back) in
  let round = Checked.div (Checked.sub x back) layers.items in
  first_below sooner.members.items (fun j ->
    let e = shift t round (sooner.members.item j).final in
    first_below later.members.items (fun j' ->
      let m = later.members.item j' in
      if comes_after t c later.use m e
      then None
      else Some { first_use = sooner.use; first_event = e; second_use =
             later.use; second_event = (opening m) }))

(** val solid : table -> layer -> bool **)

let solid t l =
  let e = opening (l.members.item 0) in
  (||) ((||) (is_reading l.use) (is_done e))
    ((&&) (Checked.leb (Checked.double 1) (height e.stage_of))
      (Checked.ltb 0 (packets_of (op_of t e.who e.instance))))

(** val chained : table -> certificate -> layer slice -> bool **)

let chained t c layers =
  let after = fun x back ->
    match race_back t c layers x back with
    | Some _ -> false
    | None -> true
  in
  all_below layers.items (fun x ->
    (&&) (after x 1)
      ((||) (solid t (layer_at layers (Checked.sub x 1)))
        ((&&) (solid t (layer_at layers (Checked.sub x (Checked.double 1))))
          (after x (Checked.double 1)))))

(** val any_race : table -> certificate -> layer slice -> race option **)

let any_race t c layers =
  first_below layers.items (fun between ->
    first_below layers.items (fun x ->
      let reads_at = fun back ->
        is_reading (layer_at layers (Checked.sub x back)).use
      in
      if (&&)
           (conflict (layers.item x).use
             (layer_at layers (Checked.sub x (Checked.add between 1))).use)
           ((||) ((||) (reads_at 0) (reads_at (Checked.add between 1)))
             (all_below between (fun j -> not (reads_at (Checked.add j 1)))))
      then race_back t c layers x (Checked.add between 1)
      else None))

(** val cell_race : table -> certificate -> layer slice -> race option **)

let cell_race t c layers =
  if (&&) (Checked.ltb (Checked.double 1) layers.items) (chained t c layers)
  then None
  else any_race t c layers

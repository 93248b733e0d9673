(* Extracted from Progress.v by make -C proofs extract. Do not edit. *)
open Certificate
open Counters
open Loops
open Machine
open Order
open Staircase

(** val can_finish : op -> bool **)

let can_finish o =
  match o.does with
  | Packets packets -> Checked.ltb 0 packets
  | Messages max -> Checked.leb 0 max
  | Local needs -> (match needs with
                    | Drains -> o.polls
                    | _ -> true)

(** val runs_in_order : table -> certificate -> int -> int -> bool **)

let runs_in_order t c c0 i =
  let mine = c.order.rank c0 i in
  (&&)
    ((&&) ((&&) (can_finish (t.program c0 i)) (below mine c.order.ranks))
      ((||) (Checked.eqb i 0)
        (Checked.ltb (c.order.rank c0 (Checked.sub i 1)) mine)))
    (match needs_of (t.program c0 i) with
     | Waits (k, _) ->
       let h = c.counter_info k in
       let x = c.needed c0 i in
       (&&)
         ((&&) (below x (Checked.add h.increments.items 1))
           (Checked.leb (c.tally c0 i) (counted t k h x)))
         ((||) (Checked.eqb x 0)
           (Checked.ltb
             (rank_of c.order (h.increments.item (Checked.sub x 1))) mine))
     | Awaits (f, _, _) ->
       let all = (c.flag_info f).storers in
       let x = (c.await_info c0 i).latest in
       (||) (Checked.ltb x 0)
         ((&&) (Checked.ltb x all.items)
           (Checked.ltb (rank_of c.order (all.item x)) mine))
     | _ -> true)

(** val post_listed : table -> certificate -> int -> int -> bool **)

let post_listed t c c0 i =
  (||) (not (is_post (t.program c0 i)))
    (List.for_all (fun d ->
      (&&)
        ((&&) (Checked.ltb 0 (t.depth d))
          (listed (c.posts d) (c.post_slot c0 i) (c0, i)))
        (match c.window_of c0 i with
         | Some w ->
           (&&) (follows t c.order (begun c0 i) (passed d w.opens))
             (follows t c.order (passed d w.closes) { stage_of = Popped;
               who = c0; instance = i; dest = d })
         | None -> true)) (t.program c0 i).targets)

(** val burden :
    table -> certificate -> int -> (int * int) -> int * window **)

let burden t c d post =
  match c.window_of (fst post) (snd post) with
  | Some w ->
    ((Checked.max 0 (max_of (op_of t (fst post) (snd post)))), { opens =
      (Checked.min w.opens w.closes); closes = w.closes })
  | None ->
    ((Checked.max 0 (Checked.add (t.depth d) 1)), { opens = 0; closes =
      (t.size d) })

(** val outstanding : table -> certificate -> int -> staircase **)

let outstanding t c d =
  let all = c.posts d in
  fold_below all.items (fun s j ->
    let (most, w) = burden t c d (all.item j) in
    add_stair (t.size d) w.closes (Checked.sub 0 most)
      (add_stair (t.size d) w.opens most s)) level_ground

(** val exposed : jam_hints -> int -> op -> int -> bool **)

let exposed j c o d =
  (&&) (j.posts_to c d)
    ((||) o.is_fenced ((&&) o.is_ordered (j.lane_held c d)))

(** val jams_listed : certificate -> int -> op -> int -> bool **)

let jams_listed c c0 o d =
  (&&)
    ((&&)
      ((fun a b -> not a || b) (is_post o)
        ((&&) (c.jams.posting c0) (c.jams.posts_to c0 d)))
      ((fun a b -> not a || b)
        ((&&) o.is_ordered ((||) (is_post o) (exposed c.jams c0 o d)))
        (c.jams.lane_held c0 d)))
    ((fun a b -> not a || b) (exposed c.jams c0 o d)
      ((&&)
        (match o.counts with
         | Some k -> c.jams.counter_held (d, k)
         | None -> true)
        (match o.stores with
         | Some p -> let (f, _) = p in c.jams.flag_held (d, f)
         | None -> true)))

(** val fifos_clear :
    table -> certificate -> staircase -> int -> int -> bool **)

let fifos_clear t c messages c0 i =
  let o = t.program c0 i in
  let makes_room =
    (||) o.polls (Checked.leb (height_at (t.size c0) i messages) (t.depth c0))
  in
  (match t.pressure with
   | Network ->
     (&&) ((fun a b -> not a || b) (blocks o) makes_room)
       ((fun a b -> not a || b) (is_post o)
         (List.for_all (fun d ->
           (&&) (active t d) (op_of t d (c.order.last_poll d 0)).polls)
           o.targets))
   | Pair ->
     (&&) (List.for_all (jams_listed c c0 o) o.targets)
       (match needs_of o with
        | Waits (k, _) ->
          (fun a b -> not a || b) (c.jams.counter_held k)
            ((&&) (Checked.eqb (fst k) c0) makes_room)
        | Awaits (f, _, _) ->
          (fun a b -> not a || b) (c.jams.flag_held f)
            ((&&) (Checked.eqb (fst f) c0) makes_room)
        | Quiets -> not (c.jams.posting c0)
        | _ -> true))

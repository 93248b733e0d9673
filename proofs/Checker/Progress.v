(** Checks against deadlock: a round can run in the order of [rank], and no FIFO stops it. *)

From Tallyproof Require Import Machine.
From Tallyproof.Checker Require Import Loops Staircase Certificate Order Counters Flags.

(** Whatever the operation is, some action can complete it. *)
Definition can_finish (o : op) : bool :=
  match does o with
  | Packets packets => 0 <? packets
  | Messages max => 0 <=? max
  | Local Drains => polls o
  | Local (AtOnce | Waits _ _ | Resets _ | Awaits _ _ _ | Quiets) => true
  end.

Section Progress.
Variables (T : table) (C : certificate).

Definition runs_in_order (c : client) (i : Z) : bool :=
  let mine := rank C c i in
  can_finish (program T c i) && below mine (ranks C) && ((i =? 0) || (rank C c (i - 1) <? mine)) &&
  match needs_of (program T c i) with
  | Waits k _ =>
      let h := counter_info C k in
      let x := needed C c i in
      below x (items (increments h) + 1) && (tally C c i <=? counted T k h x) &&
      ((x =? 0) || (rank_of C (item (increments h) (x - 1)) <? mine))
  | Awaits f _ _ =>
      let all := storers (flag_info C f) in
      let x := latest (await_info C c i) in
      (x <? 0) || (x <? items all) && (rank_of C (item all x) <? mine)
  | AtOnce | Resets _ | Drains | Quiets => true
  end.

(** * How many messages can be outstanding *)

Definition post_listed (c : client) (i : Z) : bool :=
  negb (is_post (program T c i)) ||
  forallb (fun d =>
    (0 <? depth T d) && listed (posts C d) (post_slot C c i) (c, i) &&
    match window_of C c i with
    | Some w => follows T C (begun c i) (passed d (opens w)) &&
                follows T C (passed d (closes w)) (Event Popped c i d)
    | None => true
    end) (targets (program T c i)).

(** The most messages of a post, and when they are outstanding. With no window, too many always are. *)
Definition burden (d : client) (post : client * Z) : Z * window :=
  match window_of C (fst post) (snd post) with
  | Some w => (Z.max 0 (max_of (op_of T (fst post) (snd post))),
               {| opens := Z.min (opens w) (closes w); closes := closes w |})
  | None => (Z.max 0 (depth T d + 1), {| opens := 0; closes := size T d |})
  end.

(** At each position of a client, the most messages for it that are outstanding. *)
Definition outstanding (d : client) : staircase :=
  let all := posts C d in
  fold_below (items all) (fun s j =>
    let (most, w) := burden d (item all j) in
    add_stair (size T d) (closes w) (0 - most) (add_stair (size T d) (opens w) most s)) level_ground.

(** * What they can hold up *)

(** Under [Pair], a message can be ahead of what the operation sends to [d]. *)
Definition exposed (J : jam_hints) (c : client) (o : op) (d : client) : bool :=
  posts_to J c d && (is_fenced o || is_ordered o && lane_held J c d).

Definition jams_listed (c : client) (o : op) (d : client) : bool :=
  implb (is_post o) (posting C c && posts_to C c d) &&
  implb (is_ordered o && (is_post o || exposed C c o d)) (lane_held C c d) &&
  implb (exposed C c o d)
    (match counts o with Some k => counter_held C (d, k) | None => true end &&
     match stores o with Some (f, _) => flag_held C (d, f) | None => true end).

Definition fifos_clear (messages : staircase) (c : client) (i : Z) : bool :=
  let o := program T c i in
  let makes_room := polls o || (height_at (size T c) i messages <=? depth T c) in
  match pressure T with
  | Network =>
      implb (blocks o) makes_room &&
      implb (is_post o) (forallb (fun d => active T d && polls (op_of T d (last_poll C d 0))) (targets o))
  | Pair =>
      forallb (jams_listed c o) (targets o) &&
      match needs_of o with
      | Waits k _ => implb (counter_held C k) ((fst k =? c) && makes_room)
      | Awaits f _ _ => implb (flag_held C f) ((fst f =? c) && makes_room)
      | Quiets => negb (posting C c)
      | AtOnce | Resets _ | Drains => true
      end
  end.

End Progress.

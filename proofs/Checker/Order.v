(** Deciding that one event implies another, by the structure of the table and by facts. *)

From Tallyproof Require Import Machine Checker.Loops Checker.Certificate.

Definition height (s : stage) : Z :=
  match s with Done => 0 | Fetched => 1 | Arrived => 2 | Popped => 3 end.

Definition is_done (e : event) : bool := height (stage_of e) =? 0.

Definition same_event (a b : event) : bool :=
  (height (stage_of a) =? height (stage_of b)) && (who a =? who b) &&
  (instance a =? instance b) && (dest a =? dest b).

Definition packets_of (o : op) : Z :=
  match does o with Packets packets => packets | Messages _ | Local _ => 0 end.

Definition max_of (o : op) : Z :=
  match does o with Messages max => max | Packets _ | Local _ => 0 end.

Definition needs_of (o : op) : condition :=
  match does o with Local needs => needs | Packets _ | Messages _ => AtOnce end.

Definition listed (all : slice place) (slot : Z) (k : place) : bool :=
  below slot (items all) && same (item all slot) k.

Definition event_listed (all : slice event) (slot : Z) (e : event) : bool :=
  below slot (items all) && same_event (item all slot) e.

Section Order.
Variables (T : table) (C : order_hints).

Definition shift (rounds : Z) (e : event) : event :=
  Event (stage_of e) (who e) (instance e + rounds * size T (who e)) (dest e).

(** The event with the number [x], where a slice of round 0 goes on through all rounds. *)
Definition numbered (all : slice event) (x : Z) : event :=
  shift (x / items all) (item all (x mod items all)).

Definition rank_of (e : event) : Z := rank C (who e) (instance e).

Definition fan_out_real (c : client) (i : Z) : bool :=
  let all := fan_out C c i in
  let real := targets (program T c i) in
  (items all =? Z.of_nat (length real)) && all_numbered 0 (fun j d => item all j =? d) real.

(** [goes_to], in a time that does not grow with the number of targets. *)
Definition sends_to (c : client) (n : Z) (d : client) : bool :=
  active T c &&
  let all := fan_out C c (n mod size T c) in
  let slot := target_slot C c (n mod size T c) d in
  below slot (items all) && (item all slot =? d).

Definition same_lane (c : client) (n : Z) (d : client) (e : event) : bool :=
  (who e =? c) && (instance e <? n) && (dest e =? d) && (height (stage_of e) <=? 2) &&
  stays_behind (op_of T c n) (op_of T c (instance e)).

Definition right_behind (c : client) (n : Z) (d : client) (e : event) : bool :=
  same_lane c n d e && sends_to c (instance e) d.

(** No packet of the instance [c n] reaches [d] before [e], perhaps for a fence between the two. *)
Definition behind (c : client) (n : Z) (d : client) (e : event) : bool :=
  (who e =? c) && (dest e =? d) &&
  (right_behind c n d e ||
   let m := relay C e in
   right_behind c m d e && (0 <? packets_of (op_of T c m)) && right_behind c n d (Event Arrived c m d)).

Definition implies (a b : event) : bool :=
  (who a =? who b) &&
  if is_done b then instance b <=? instance a
  else (instance a =? instance b) && (dest a =? dest b) && (height (stage_of b) <=? height (stage_of a))
       || (2 <=? height (stage_of a)) && (0 <? packets_of (op_of T (who a) (instance a))) &&
          behind (who a) (instance a) (dest a) b.

(** The path leads from [a] to [b], and uses only facts below [limit]. *)
Fixpoint walk (limit : Z) (a b : event) (p : path) : bool :=
  match p with
  | [] => implies a b
  | (index, round) :: p =>
      below index limit &&
      let f := item (facts C) index in
      implies a (shift round (premise f)) && walk limit (shift round (conclusion f)) b p
  end.

Definition follows (a b : event) : bool :=
  implies a b || walk (items (facts C)) a b (route C a b).

(** The event that all that an instance writes or stores at [d] has landed. *)
Definition completion (c : client) (n : Z) (d : client) : event :=
  match does (op_of T c n) with
  | Packets _ => Event Arrived c n d
  | Messages _ => Event Popped c n d
  | Local _ => passed c n
  end.

(** The post [c n] follows the last chance of its destination to pop before [e]. *)
Definition posted_after_polls (c : client) (n : Z) (d : client) (e : event) : bool :=
  (who e =? d) && is_done e && is_post (op_of T c n) &&
  let m := last_poll C d (instance e) in
  all_below (instance e - m) (fun i => negb (polls (op_of T d (m + 1 + i)))) &&
  follows (begun c n) (passed d m).

(** Nothing of the write or store whose completion is [w] lands before [e]. *)
Definition lands_after (w e : event) : bool :=
  if is_done w then follows w e
  else behind (who w) (instance w) (dest w) e || posted_after_polls (who w) (instance w) (dest w) e ||
       follows (begun (who w) (instance w)) e.

End Order.

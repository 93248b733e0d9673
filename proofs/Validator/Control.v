(** The part of the machine's state that decides what can happen next, kept in bounded memory:
    of an instance whose packets have all arrived, nothing is left. *)

From Tallyproof Require Import Machine Traces Checker.Loops.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger.

(** A client's [pc], and what that instance has [chosen] and [sent]. *)
Record progress := { next : Z; decided : Z; injected : Z }.

Notation batches := (list (client * Z * Z)) (only parsing).  (* instances, each with a count *)
Notation backlogs := (dict (list (client * Z))) (only parsing).

Record control := {
  progresses : dict progress;   (* by client *)
  flying : dict Z;              (* by instance and destination: copies in the network, *)
  unfetched : dict Z;           (* and those of them that lack their payload *)
  queues : dict batches;        (* by owner *)
  jam : option client;
  pending : backlogs;           (* by counter: each waiter's [unwaited] *)
  stored : dict (option Z) }.   (* by flag *)

Definition before (n : Z) : progress := {| next := n; decided := 0; injected := 0 |}.

Fixpoint held (q : batches) : Z := match q with [] => 0 | (_, count) :: q => count + held q end.

Fixpoint join (q : batches) (x : client * Z) (count : Z) : batches :=
  match q with
  | [] => [(x, count)]
  | (y, more) :: rest =>
      match rest with
      | [] => if same y x then [(x, more + count)] else [(y, more); (x, count)]
      | _ :: _ => (y, more) :: join rest x count
      end
  end.

Definition leave (q : batches) (count : Z) : batches :=
  match q with
  | [] => []
  | (x, all) :: rest => if count <? all then (x, all - count) :: rest else rest
  end.

(** Adds for each target once, even if it is listed twice. *)
Definition launch (D : dict Z) (c n : Z) (to : list client) (count : Z) : dict Z :=
  fold_left (fun D '(d, sum) => put D c n d sum) (map_back (fun d => (d, get D c n d + count)) to) D.

Definition has_arrived (K : control) (c n d : Z) : bool :=
  (n <? next (get (progresses K) c 0 0)) && (get (flying K) c n d =? 0).

Definition has_landed (K : control) (c n d : Z) : bool :=
  has_arrived K c n d && negb (existsb (fun batch => same (fst batch) (c, n)) (get (queues K) d 0 0)).

Section Control.
Variable T : table.

(** * Counters and flags *)

Definition enlist (_ : unit) (c : client) (B : backlogs) (i : Z) : backlogs :=
  match does (program T c i) with
  | Local (Waits k _) =>
      let waiters := get B (fst k) (snd k) 0 in
      let known := match waiters with (last, _) :: _ => last =? c | [] => false end in
      if known then B else put B (fst k) (snd k) 0 ((c, start T k) :: waiters)
  | Local (AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => B
  end.

Definition backlog (K : control) (c : client) (k : place) : outcome Z :=
  match first_of (fun waiter => fst waiter =? c) (get (pending K) (fst k) (snd k) 0) with
  | Some (_, count) => Fine count
  | None => Refused IllFormed
  end.

Definition adjust (B : backlogs) (k : place) (f : client -> Z -> Z) : outcome backlogs :=
  let waiters := map_back (fun '(c, count) => (c, f c count)) (get B (fst k) (snd k) 0) in
  let most := capacity T k in
  match first_of (fun waiter => most <? snd waiter) waiters with
  | Some (_, count) => Refused (Overflows k count)
  | None => Fine (put B (fst k) (snd k) 0 waiters)
  end.

Definition raise_by (B : backlogs) (counter : option place) (count : Z) : outcome backlogs :=
  match counter with Some k => adjust B k (fun _ old => old + count) | None => Fine B end.

Definition use_up (B : backlogs) (c : client) (o : op) : outcome backlogs :=
  match does o with
  | Local (Waits k count) => adjust B k (fun c' old => if c' =? c then old - count else old)
  | Local (Resets k) => adjust B k (fun c' old => if c' =? c then 0 else old)
  | Local (AtOnce | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => Fine B
  end.

Definition flag_now (F : dict (option Z)) (f : place) : Z :=
  match get F (fst f) (snd f) 0 with Some value => value | None => flag_start T f end.

Definition store_flag (F : dict (option Z)) (o : op) (c n d : Z) : dict (option Z) :=
  match stores o with
  | Some (f, value) => put F d f 0 (Some (in_round T c n (d, f) value))
  | None => F
  end.

(** * The order of traffic

    A client has a ledger of its ordered traffic to each other client. If it fences, it has one of
    all its traffic to each, and if it quiets, one of all its traffic. Instances are the ranks. *)

Definition is_quiet (o : op) : bool :=
  match does o with
  | Local Quiets => true
  | Local (AtOnce | Waits _ _ | Resets _ | Drains | Awaits _ _ _) | Packets _ | Messages _ => false
  end.

Definition ever (test : op -> bool) (c : client) : bool :=
  negb (all_below (size T c) (fun i => negb (test (program T c i)))).

Definition habits (c : client) : bool * bool := (ever is_fenced c, ever is_quiet c).

Definition traffic (habit : bool * bool) (c : client) (i : Z) : list posting :=
  let o := program T c i in
  let each (kept : bool) (posted : client -> posting) := if kept then map_back posted (targets o) else [] in
  each (is_ordered o) (fun d => Posting c d 0 (i, 0) d) ++
  each (fst habit) (fun d => Posting c d 1 (i, 0) d) ++
  each (snd habit) (fun d => Posting c 0 2 (i, 0) d).

Definition all_arrived (K : control) (n : Z) why (L : dict ledger) (x y z : Z) : outcome (dict ledger) :=
  demand T (size T) (has_arrived K) (n - 1, 0) (fun _ _ => true) why L x y z.

Definition in_order (K : control) (L : dict ledger) (o : op) (c n d : Z) : outcome (dict ledger) :=
  if is_fenced o then all_arrived K n Overtakes L c d 1
  else if is_ordered o then all_arrived K n Overtakes L c d 0
  else Fine L.

(** * Whether an event can happen. [o] is the operation of its instance. *)

Definition turn (K : control) (c : client) (n : Z) : outcome progress :=
  let p := get (progresses K) c 0 0 in
  need active T c && (next p =? n) or OutOfTurn c (next p); Fine p.

Definition flowing (K : control) : outcome unit :=
  match jam K with Some owner => Refused (Jammed owner) | None => Fine tt end.

Definition to_inject (o : op) (p : progress) : Z :=
  match does o with Packets packets => packets | Messages _ => decided p | Local _ => 0 end.

(** Where a full FIFO jams the network, it takes one message more than fits. *)
Definition places (d : client) : Z := depth T d + match pressure T with Network => 1 | Pair => 0 end.

Definition met (K : control) (L : dict ledger) (c n : Z) (needs : condition) : outcome (dict ledger) :=
  match needs with
  | AtOnce => Fine L
  | Waits k count => do there <- backlog K c k; need count <=? there or TooFew there; Fine L
  | Resets k => do there <- backlog K c k; need there <=? 0 or Unwaited k there; Fine L
  | Drains => let count := held (get (queues K) c 0 0) in need count =? 0 or NotEmpty count; Fine L
  | Awaits f how value =>
      let now := flag_now (stored K) f in
      let wanted := in_round T c n f value in
      need passes how now wanted or FlagHolds now wanted; Fine L
  | Quiets => all_arrived K n NotQuiet L c 0 2
  end.

Definition allow (K : control) (L : dict ledger) (o : op) (e : event) : outcome (dict ledger) :=
  match e with
  | Completes c n =>
      do _ <- turn K c n;
      match does o with Local needs => met K L c n needs | Packets _ | Messages _ => Refused WrongAction end
  | Chooses c n messages =>
      do p <- turn K c n;
      match does o with
      | Messages max =>
          need decided p =? 0 or ChosenTwice;
          need (0 <=? messages) && (messages <=? max) or AtMost max; Fine L
      | Packets _ | Local _ => Refused WrongAction
      end
  | Injects c n count =>
      do p <- turn K c n;
      need 0 <? to_inject o p or (if is_post o then NotChosen else WrongAction);
      do _ <- flowing K;
      let left := to_inject o p - injected p in
      need count <=? left or AtMost left; Fine L
  | Fetches c n d count =>
      do _ <- flowing K;
      let there := get (unfetched K) c n d in
      need count <=? there or ToFetch there; Fine L
  | Arrives c n d count =>
      do _ <- flowing K;
      let there := get (flying K) c n d in
      need count <=? there or InNetwork there;
      need count <=? there - get (unfetched K) c n d or NotFetched;
      need negb (is_post o) || (held (get (queues K) d 0 0) + count <=? places d)
        or NoRoom (held (get (queues K) d 0 0));
      in_order K L o c n d
  | Pops c n d count =>
      need active T d && polls (op_of T d (next (get (progresses K) d 0 0))) or NotPolling;
      match get (queues K) d 0 0 with
      | (oldest, all) :: _ =>
          need same oldest (c, n) && (count <=? all) or NotOldest (fst oldest) (snd oldest) all; Fine L
      | [] => Refused NoMessage
      end
  end.

(** * What an event that can happen does. Only a counter's overflow is refused here. *)

Definition perform (K : control) (o : op) (e : event) : outcome control :=
  let '{| progresses := P; flying := N; unfetched := U; queues := Q; jam := J; pending := B; stored := F |} := K in
  match e with
  | Completes c n =>
      do B <- use_up B c o;
      Fine (Build_control (put P c 0 0 (before (n + 1))) N U Q J B (store_flag F o c n (holder o)))
  | Chooses c n messages =>
      let p := if messages =? 0 then before (n + 1)
               else {| next := n; decided := messages; injected := injected (get P c 0 0) |} in
      Fine (Build_control (put P c 0 0 p) N U Q J B F)
  | Injects c n count =>
      let p := get P c 0 0 in
      let p := if injected p + count =? to_inject o p then before (n + 1)
               else {| next := n; decided := decided p; injected := injected p + count |} in
      let U := if fetches o then launch U c n (targets o) count else U in
      Fine (Build_control (put P c 0 0 p) (launch N c n (targets o) count) U Q J B F)
  | Fetches c n d count =>
      do B <- raise_by B (held_by (holder o) (counts_fetch o)) count;
      Fine (Build_control P N (put U c n d (get U c n d - count)) Q J B F)
  | Arrives c n d count =>
      do B <- raise_by B (held_by d (counts o)) count;
      let N := put N c n d (get N c n d - count) in
      if is_post o then
        let q := join (get Q d 0 0) (c, n) count in
        Fine (Build_control P N U (put Q d 0 0 q) (when (depth T d <? held q) d) B F)
      else Fine (Build_control P N U Q J B (store_flag F o c n d))
  | Pops c n d count =>
      let q := leave (get Q d 0 0) count in
      let J := match J with
               | Some owner => when (negb ((owner =? d) && (held q <=? depth T d))) owner
               | None => None
               end in
      Fine (Build_control P N U (put Q d 0 0 q) J B (store_flag F o c n d))
  end.

(** * The start *)

Definition overfull (c : client) (i : Z) : option place :=
  match does (program T c i) with
  | Local (Waits k _) => when (capacity T k <? start T k) k
  | Local (AtOnce | Resets _ | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => None
  end.

Definition first_control : outcome control :=
  need all_below (clients T) (fun d => 0 <=? depth T d) or IllFormed;
  match first_below (clients T) (fun c => first_below (size T c) (overfull c)) with
  | Some k => Refused (Overflows k (start T k))
  | None => Fine {| progresses := empty (before 0); flying := empty 0; unfetched := empty 0;
                    queues := empty []; jam := None; stored := empty None;
                    pending := fold_ops T (fun _ => tt) enlist (empty []) |}
  end.

End Control.

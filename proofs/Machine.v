(** The abstract machine of docs/semantics.md, and what it means for a table to be safe.

    The theorems speak only of the definitions in this file, so it is the one to review.
    Clients and names are integers. A client's steps are laid end to end, and the [n]th operation
    that client [c] ever runs, counting from 0, is the _instance_ [c n]. Packets of one instance
    for one destination are alike, so the state counts them. *)

From Coq Require Export Bool List ZArith.
Export ListNotations.
Open Scope Z_scope.

Notation client := Z (only parsing).
Notation name := Z (only parsing).

(** A buffer, a counter or a flag: the client that holds it, and its name there. *)
Notation place := (Z * Z)%type (only parsing).

Definition same (a b : Z * Z) : bool := (fst a =? fst b) && (snd a =? snd b).

(** 0, 1, ..., n - 1 *)
Definition range (n : Z) : list Z := map Z.of_nat (seq 0 (Z.to_nat n)).

(** * Effects

    An operation is the record of its effects. One that injects has them later, for each packet
    and target: it reads when the packet is fetched, and writes, counts and stores when it lands.
    Any other has them at once. *)

(** [bytes] are the first and the end, or [None] for the whole buffer. *)
Record access := { buffer : name; bytes : option (Z * Z); version : Z }.

Inductive sort := Plain | Accumulating | Zeros (lag : Z).
Inductive test := Equal | AtLeast.

Inductive condition :=
| AtOnce
| Waits (counter : place) (count : Z)
| Resets (counter : place)
| Drains
| Awaits (flag : place) (how : test) (value : Z)
| Quiets.

Inductive course := Packets (packets : Z) | Messages (max : Z) | Local (needs : condition).

Record op := {
  does : course;
  polls : bool;
  holder : client;                  (* of what it names, but for what lands at the targets *)
  targets : list client;
  is_ordered : bool;
  is_fenced : bool;
  reads : option (access * Z);      (* and the lag *)
  writes : option (access * sort);
  stores : option (name * Z);       (* a flag, and the value *)
  counts : option name;             (* the counter that a landing raises *)
  counts_fetch : option name }.     (* and the one that a fetch does *)

(** * Operations *)

Definition adding (accumulate : bool) : sort := if accumulate then Accumulating else Plain.

Definition Send to packets ordered fence drain (x : option access) accumulate counter flag
    from source done : op :=
  {| does := Packets packets; polls := drain; holder := from; targets := to;
     is_ordered := ordered; is_fenced := fence; reads := source;
     writes := match x with Some x => Some (x, adding accumulate) | None => None end;
     stores := flag; counts := counter; counts_fetch := done |}.

Definition Post to max ordered drain x : op :=
  {| does := Messages max; polls := drain; holder := to; targets := [to];
     is_ordered := ordered; is_fenced := false; reads := None;
     writes := Some (x, Accumulating); stores := None; counts := None; counts_fetch := None |}.

Definition local needs drain c read write store : op :=
  {| does := Local needs; polls := drain; holder := c; targets := [];
     is_ordered := false; is_fenced := false; reads := read;
     writes := write; stores := store; counts := None; counts_fetch := None |}.

Definition Wait counter count drain := local (Waits counter count) drain 0 None None None.
Definition Read c x lag := local AtOnce false c (Some (x, lag)) None None.
Definition Write c x accumulate := local AtOnce false c None (Some (x, adding accumulate)) None.
Definition Clear c x lag := local AtOnce false c (Some (x, lag)) (Some (x, Zeros lag)) None.
Definition Reset counter := local (Resets counter) false 0 None None None.
Definition Drain := local Drains true 0 None None None.
Definition Compute := local AtOnce false 0 None None None.
Definition Store c flag value := local AtOnce false c None None (Some (flag, value)).
Definition Await flag how value drain := local (Awaits flag how value) drain 0 None None None.
Definition Quiet drain := local Quiets drain 0 None None None.

Definition injects (o : op) : bool :=
  match does o with Packets _ | Messages _ => true | Local _ => false end.

Definition is_post (o : op) : bool :=
  match does o with Messages _ => true | Packets _ | Local _ => false end.

(** Whether anything can hold it up. *)
Definition blocks (o : op) : bool :=
  match does o with
  | Local (AtOnce | Resets _) => false
  | Local (Waits _ _ | Drains | Awaits _ _ _ | Quiets) | Packets _ | Messages _ => true
  end.

Definition fetches (o : op) : bool := if reads o then true else false.
Definition goes_to (o : op) (d : client) : bool := existsb (Z.eqb d) (targets o).

(** The clients at which it writes and stores. *)
Definition receivers (o : op) : list client := if injects o then targets o else [holder o].

Definition held_by (c : client) (x : option name) : option place :=
  match x with Some x => Some (c, x) | None => None end.

(** Whether its traffic cannot overtake that of an earlier operation, from and to one client. *)
Definition stays_behind (later earlier : op) : bool :=
  is_fenced later || is_ordered later && is_ordered earlier.

(** * Tables

    A constant is a buffer that nothing writes, and needs no word here. *)

Inductive backpressure := Network | Pair.

Record table := {
  clients : Z;                  (* they are 0 .. clients - 1 *)
  period : Z;                   (* steps in a round *)
  size : client -> Z;           (* operations in a round; 0 for a passive client *)
  program : client -> Z -> op;  (* the operation at each position 0 .. size - 1 *)
  step_at : client -> Z -> Z;   (* and its step, 0 .. period - 1 *)
  depth : client -> Z;          (* of the FIFO; 0 if there is none *)
  start : place -> Z;           (* a counter's first value *)
  capacity : place -> Z;        (* its limit, or else 2^counter_bits - 1 *)
  flag_start : place -> Z;
  flag_stride : place -> Z;
  pressure : backpressure }.

(** * States and actions *)

Record state := {
  pc : client -> Z;                      (* operations completed *)
  chosen : client -> Z -> Z;             (* messages that a post has decided on; 0 until then *)
  sent : client -> Z -> Z;               (* packets or messages that an instance has injected *)
  fetched : client -> Z -> client -> Z;  (* of these, for each destination: fetched, *)
  arrived : client -> Z -> client -> Z;  (* out of the network, *)
  popped : client -> Z -> client -> Z;   (* and out of the FIFO *)
  fifo : client -> list (client * Z);    (* each message's instance, oldest first *)
  unwaited : client -> place -> Z;       (* the counter's value less the client's tally *)
  flag_value : place -> Z }.

Inductive action :=
| Execute (c : client)  (* an operation that injects nothing *)
| Choose (c : client) (messages : Z)
| Inject (c : client)
| Fetch (c : client) (n : Z) (d : client)
| Arrive (c : client) (n : Z) (d : client)  (* a packet lands, or a message joins the FIFO *)
| Pop (d : client).

(** Functions changed at one point. *)
Definition set {A} (f : Z -> A) (x : Z) (v : A) : Z -> A := fun y => if y =? x then v else f y.
Definition set2 (f : Z -> Z -> Z) (c n v : Z) := set f c (set (f c) n v).
Definition bump (f : Z -> Z -> Z -> Z) (c n d : Z) := set f c (set2 (f c) n d (f c n d + 1)).
Definition set_place (f : place -> Z) (k : place) (v : Z) := fun k' => if same k' k then v else f k'.

Definition count_up (u : client -> place -> Z) (counter : option place) :=
  fun c k => match counter with Some k' => if same k k' then u c k + 1 else u c k | None => u c k end.

Definition when {A} (guard : bool) (result : A) : option A := if guard then Some result else None.

Definition passes (how : test) (held wanted : Z) : bool :=
  match how with Equal => held =? wanted | AtLeast => wanted <=? held end.

Section Machine.
Variable T : table.

Definition active (c : client) : bool := (0 <=? c) && (c <? clients T) && (0 <? size T c).
Definition op_of (c : client) (n : Z) : op := program T c (n mod size T c).
Definition step_of (c : client) (n : Z) : Z :=
  n / size T c * period T + step_at T c (n mod size T c).

(** What a value that an instance stores or awaits comes to in its round. *)
Definition in_round (c : client) (n : Z) (flag : place) (value : Z) : Z :=
  value + n / size T c * flag_stride T flag.

Definition initial : state :=
  {| pc _ := 0; chosen _ _ := 0; sent _ _ := 0;
     fetched _ _ _ := 0; arrived _ _ _ := 0; popped _ _ _ := 0;
     fifo _ := []; unwaited _ := start T; flag_value := flag_start T |}.

Definition queued (s : state) (d : client) : Z := Z.of_nat (length (fifo s d)).

Definition jammed (s : state) : bool :=
  match pressure T with
  | Network => existsb (fun d => depth T d <? queued s d) (range (clients T))
  | Pair => false
  end.

Definition has_room (s : state) (d : client) : bool :=
  match pressure T with Network => true | Pair => queued s d <? depth T d end.

(** How many packets or messages an instance injects in all. *)
Definition quota (s : state) (c : client) (n : Z) : Z :=
  match does (op_of c n) with Packets packets => packets | Messages _ => chosen s c n | Local _ => 0 end.

(** How many of them have their payload, and how many have reached their buffer. *)
Definition loaded (s : state) (c : client) (n : Z) (d : client) : Z :=
  if fetches (op_of c n) then fetched s c n d else sent s c n.

Definition landed (s : state) (c : client) (n : Z) (d : client) : Z :=
  if is_post (op_of c n) then popped s c n d else arrived s c n d.

Definition in_flight (s : state) (c : client) (n : Z) (d : client) : bool :=
  goes_to (op_of c n) d && (arrived s c n d <? sent s c n).

Definition overtakes (s : state) (c : client) (n : Z) (d : client) : bool :=
  existsb (fun m => stays_behind (op_of c n) (op_of c m) && in_flight s c m d) (range n).

(** Whether [c] can complete its next operation, given what that needs. *)
Definition ready (s : state) (c : client) (needs : condition) : bool :=
  match needs with
  | AtOnce | Resets _ => true
  | Waits k count => count <=? unwaited s c k
  | Drains => queued s c =? 0
  | Awaits f how value => passes how (flag_value s f) (in_round c (pc s c) f value)
  | Quiets =>
      negb (existsb (fun n => existsb (in_flight s c n) (targets (op_of c n))) (range (pc s c)))
  end.

(** A client's [unwaited] after that. Only a counter's one waiter may reset it. *)
Definition spend (u : place -> Z) (needs : condition) : place -> Z :=
  match needs with
  | Waits k count => set_place u k (u k - count)
  | Resets k => set_place u k 0
  | AtOnce | Drains | Awaits _ _ _ | Quiets => u
  end.

(** The instance that an action lets read. *)
Definition reading (s : state) (a : action) : option (client * Z) :=
  match a with
  | Execute c => Some (c, pc s c)
  | Fetch c n _ => Some (c, n)
  | Choose _ _ | Inject _ | Arrive _ _ _ | Pop _ => None
  end.

(** The instance that an action lets write and store, and at which client. *)
Definition landing (s : state) (a : action) : option (client * Z * client) :=
  match a with
  | Execute c => Some (c, pc s c, holder (op_of c (pc s c)))
  | Arrive c n d => when (negb (is_post (op_of c n))) (c, n, d)
  | Pop d => match fifo s d with (c, n) :: _ => Some (c, n, d) | [] => None end
  | Choose _ _ | Inject _ | Fetch _ _ _ => None
  end.

Definition flags_after (s : state) (a : action) : place -> Z :=
  match landing s a with
  | Some (c, n, d) =>
      match stores (op_of c n) with
      | Some (f, value) => set_place (flag_value s) (d, f) (in_round c n (d, f) value)
      | None => flag_value s
      end
  | None => flag_value s
  end.

(** The state after an action, or [None] if it is not enabled. Violations do not stop it. *)
Definition step (s : state) (a : action) : option state :=
  let advance c (complete : bool) := if complete then set (pc s) c (pc s c + 1) else pc s in
  match a with
  | Execute c =>
      match does (op_of c (pc s c)) with
      | Local needs => when (active c && ready s c needs)
          {| pc := advance c true; unwaited := set (unwaited s) c (spend (unwaited s c) needs);
             flag_value := flags_after s a;
             chosen := chosen s; sent := sent s; fetched := fetched s;
             arrived := arrived s; popped := popped s; fifo := fifo s |}
      | Packets _ | Messages _ => None
      end
  | Choose c m =>
      let n := pc s c in
      match does (op_of c n) with
      | Messages max => when (active c && (chosen s c n =? 0) && (0 <=? m) && (m <=? max))
          {| pc := advance c (m =? 0); chosen := set2 (chosen s) c n m;
             sent := sent s; fetched := fetched s; arrived := arrived s; popped := popped s;
             fifo := fifo s; unwaited := unwaited s; flag_value := flag_value s |}
      | Packets _ | Local _ => None
      end
  | Inject c =>
      let n := pc s c in
      when (active c && negb (jammed s) && (sent s c n <? quota s c n))
        {| pc := advance c (sent s c n + 1 =? quota s c n);
           sent := set2 (sent s) c n (sent s c n + 1);
           chosen := chosen s; fetched := fetched s; arrived := arrived s; popped := popped s;
           fifo := fifo s; unwaited := unwaited s; flag_value := flag_value s |}
  | Fetch c n d =>
      let o := op_of c n in
      when (goes_to o d && fetches o && negb (jammed s) && (fetched s c n d <? sent s c n))
        {| fetched := bump (fetched s) c n d;
           unwaited := count_up (unwaited s) (held_by (holder o) (counts_fetch o));
           pc := pc s; chosen := chosen s; sent := sent s; arrived := arrived s;
           popped := popped s; fifo := fifo s; flag_value := flag_value s |}
  | Arrive c n d =>
      let o := op_of c n in
      when (goes_to o d && negb (jammed s) && (arrived s c n d <? loaded s c n d) &&
            negb (overtakes s c n d) && (negb (is_post o) || has_room s d))
        {| arrived := bump (arrived s) c n d; flag_value := flags_after s a;
           unwaited := count_up (unwaited s) (held_by d (counts o));
           fifo := if is_post o then set (fifo s) d (fifo s d ++ [(c, n)]) else fifo s;
           pc := pc s; chosen := chosen s; sent := sent s;
           fetched := fetched s; popped := popped s |}
  | Pop d =>
      match fifo s d with
      | (c, n) :: rest => when (active d && polls (op_of d (pc s d)))
          {| popped := bump (popped s) c n d; fifo := set (fifo s) d rest;
             flag_value := flags_after s a;
             pc := pc s; chosen := chosen s; sent := sent s;
             fetched := fetched s; arrived := arrived s; unwaited := unwaited s |}
      | [] => None
      end
  end.

Inductive leads_to (s : state) : state -> Prop :=
| leads_here : leads_to s s
| leads_on s1 a s2 : leads_to s s1 -> step s1 a = Some s2 -> leads_to s s2.

Definition reachable : state -> Prop := leads_to initial.

(** * Violations *)

(** A label is a step, and a version that is doubled so that a clear's half is whole. *)
Definition label (c : client) (n : Z) (w : access * sort) : Z * Z :=
  match snd w with
  | Plain | Accumulating => (step_of c n, 2 * version (fst w))
  | Zeros lag => (step_of c n - lag, 2 * version (fst w) + 1)
  end.

Definition expected (c : client) (n : Z) (r : access * Z) : Z * Z :=
  (step_of c n - snd r, 2 * version (fst r)).

Definition older (a b : Z * Z) : bool := (fst a <? fst b) || (fst a =? fst b) && (snd a <? snd b).

Definition is_plain (w : access * sort) : bool :=
  match snd w with Plain | Zeros _ => true | Accumulating => false end.

Definition overlap (x y : access) : bool :=
  (buffer x =? buffer y) &&
  match bytes x, bytes y with
  | Some (first, stop), Some (first', stop') => (first <? stop') && (first' <? stop)
  | None, _ | _, None => true
  end.

(** The instance, in the past or the future, has the write [w], which overlaps [x] at [d]. *)
Definition writes_over (c : client) (n : Z) (w : access * sort) (d : client) (x : access) : Prop :=
  active c = true /\ 0 <= n /\ writes (op_of c n) = Some w /\
  In d (receivers (op_of c n)) /\ overlap x (fst w) = true.

Definition some_landed (s : state) (c : client) (n : Z) (d : client) : bool :=
  if injects (op_of c n) then 0 <? landed s c n d else n <? pc s c.

Definition all_landed (s : state) (c : client) (n : Z) (d : client) : bool :=
  (n <? pc s c) && (landed s c n d =? sent s c n).

Definition enabled (s : state) (a : action) : Prop := step s a <> None.

Definition waiter (c : client) (k : place) : Prop :=
  active c = true /\ exists n count, does (op_of c n) = Local (Waits k count).

Inductive kind := PrematureRead | Overwrite | StaleWrite | LostCount | CounterOverflow | Deadlock.

(** The state has the violation, or an enabled action would commit it. *)
Definition violation (s : state) (v : kind) : Prop :=
  match v with
  | PrematureRead => exists a c n r c' n' w', let d := holder (op_of c n) in
      enabled s a /\ reading s a = Some (c, n) /\ reads (op_of c n) = Some r /\
      writes_over c' n' w' d (fst r) /\ 0 <= fst (expected c n r) /\
      older (expected c n r) (label c' n' w') = false /\ all_landed s c' n' d = false
  | Overwrite => exists a c n r c' n' w', let d := holder (op_of c n) in
      enabled s a /\ reading s a = Some (c, n) /\ reads (op_of c n) = Some r /\
      writes_over c' n' w' d (fst r) /\
      older (expected c n r) (label c' n' w') = true /\ some_landed s c' n' d = true
  | StaleWrite => exists a c n d w c' n' w',
      enabled s a /\ landing s a = Some (c, n, d) /\ writes (op_of c n) = Some w /\
      writes_over c' n' w' d (fst w) /\ is_plain w || is_plain w' = true /\
      older (label c n w) (label c' n' w') = true /\ some_landed s c' n' d = true
  | LostCount => exists c k,
      active c = true /\ does (op_of c (pc s c)) = Local (Resets k) /\ 0 < unwaited s c k
  | CounterOverflow => exists c k, waiter c k /\ capacity T k < unwaited s c k
  | Deadlock => exists c, active c = true /\ forall s', leads_to s s' -> pc s' c = pc s c
  end.

(** No execution of any length has any violation. *)
Definition safe : Prop := forall s v, reachable s -> ~ violation s v.

End Machine.

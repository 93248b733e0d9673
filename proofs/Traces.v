(** Traces, and what it means for one to be an execution with no violation.

    The validator's theorem speaks only of the definitions here and in Machine.v. *)

From Tallyproof Require Import Machine.

(** A line of a trace. [c n] is the instance that acts, or that issued the packets. *)
Inductive event :=
| Completes (c : client) (n : Z)
| Chooses (c : client) (n messages : Z)
| Injects (c : client) (n count : Z)
| Fetches (c : client) (n : Z) (d : client) (count : Z)
| Arrives (c : client) (n : Z) (d : client) (count : Z)
| Pops (c : client) (n : Z) (d : client) (count : Z).

Definition action_of (e : event) : action :=
  match e with
  | Completes c _ => Execute c
  | Chooses c _ m => Choose c m
  | Injects c _ _ => Inject c
  | Fetches c n d _ => Fetch c n d
  | Arrives c n d _ => Arrive c n d
  | Pops _ _ d _ => Pop d
  end.

Definition instance_of (e : event) : client * Z :=
  match e with
  | Completes c n | Chooses c n _ | Injects c n _
  | Fetches c n _ _ | Arrives c n _ _ | Pops c n _ _ => (c, n)
  end.

(** How often its action is taken. *)
Definition times (e : event) : Z :=
  match e with
  | Completes _ _ | Chooses _ _ _ => 1
  | Injects _ _ count | Fetches _ _ _ count | Arrives _ _ _ count | Pops _ _ _ count => count
  end.

(** The instance that an action concerns. *)
Definition subject (s : state) (a : action) : option (client * Z) :=
  match a with
  | Execute c | Choose c _ | Inject c => Some (c, pc s c)
  | Fetch c n _ | Arrive c n _ => Some (c, n)
  | Pop d => hd_error (fifo s d)
  end.

(** The action is taken so many times, each from a state that is [fine]. *)
Inductive repeats (T : table) (a : action) (fine : state -> Prop) : Z -> state -> state -> Prop :=
| repeats_done s : repeats T a fine 0 s s
| repeats_more k s s1 s2 :
    fine s -> step T s a = Some s1 -> repeats T a fine k s1 s2 -> repeats T a fine (k + 1) s s2.

Section Traces.
Variable T : table.

(** Machine.v's [violation], for one action. A trace may pass a state in which another action
    would have been a violation. [commits_are_the_violations] ties the two together. *)
Definition commits (s : state) (a : action) (v : kind) : Prop :=
  match v with
  | PrematureRead => exists c n r c' n' w', let d := holder (op_of T c n) in
      enabled T s a /\ reading s a = Some (c, n) /\ reads (op_of T c n) = Some r /\
      writes_over T c' n' w' d (fst r) /\ 0 <= fst (expected T c n r) /\
      older (expected T c n r) (label T c' n' w') = false /\ all_landed T s c' n' d = false
  | Overwrite => exists c n r c' n' w', let d := holder (op_of T c n) in
      enabled T s a /\ reading s a = Some (c, n) /\ reads (op_of T c n) = Some r /\
      writes_over T c' n' w' d (fst r) /\
      older (expected T c n r) (label T c' n' w') = true /\ some_landed T s c' n' d = true
  | StaleWrite => exists c n d w c' n' w',
      enabled T s a /\ landing T s a = Some (c, n, d) /\ writes (op_of T c n) = Some w /\
      writes_over T c' n' w' d (fst w) /\ is_plain w || is_plain w' = true /\
      older (label T c n w) (label T c' n' w') = true /\ some_landed T s c' n' d = true
  | LostCount => exists c k, a = Execute c /\
      active T c = true /\ does (op_of T c (pc s c)) = Local (Resets k) /\ 0 < unwaited s c k
  | CounterOverflow => violation T s CounterOverflow
  | Deadlock => False
  end.

Definition harmless (e : event) (s : state) : Prop :=
  subject s (action_of e) = Some (instance_of e) /\ forall v, ~ commits s (action_of e) v.

(** The events take the machine from one state to the other, and none is a violation. *)
Inductive follows : list event -> state -> state -> Prop :=
| follows_end s : ~ violation T s CounterOverflow -> follows [] s s
| follows_on e rest s s1 s2 :
    repeats T (action_of e) (harmless e) (times e) s s1 -> follows rest s1 s2 ->
    follows (e :: rest) s s2.

End Traces.

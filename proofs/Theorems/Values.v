(** Numbers attached to the machine's packets and buffers. They follow the actions and have no
    effect on them: a read adds up whatever is there, be it early, late or right. *)

From Tallyproof Require Import Machine Theorems.Protocols.

Record values := {
  result : client -> Z;                  (* what its last read added up to *)
  payload : client -> Z -> Z;            (* of an instance *)
  slot : client -> name -> client -> Z }.  (* a client's buffer has one for each sender *)

Definition blank : values := {| result _ := 0; payload _ _ := 0; slot _ _ _ := 0 |}.

Section Values.
Variable T : table.
Variable input : Z -> client -> Z.  (* for each step and client *)

(** The first operation of a step sends the client's input, and a later one its last result. *)
Definition outgoing (s : state) (v : values) (c : client) : Z :=
  let t := step_of T c (pc s c) in
  if step_of T c (pc s c - 1) =? t then result v c else input t c.

Definition carry (s : state) (a : action) (v : values) : values :=
  match a with
  | Inject c =>
      {| payload := set2 (payload v) c (pc s c) (outgoing s v c);
         result := result v; slot := slot v |}
  | Arrive c n d =>
      match writes (op_of T c n) with
      | Some (x, _) =>
          {| slot := set (slot v) d (set2 (slot v d) (buffer x) c (payload v c n));
             result := result v; payload := payload v |}
      | None => v
      end
  | Execute c =>
      let o := op_of T c (pc s c) in
      match reads o with
      | Some (x, _) =>
          {| result := set (result v) c (sum (slot v (holder o) (buffer x)) (range (clients T)));
             payload := payload v; slot := slot v |}
      | None => v
      end
  | Choose _ _ | Fetch _ _ _ | Pop _ => v
  end.

(** Some execution ends in this state with these values. *)
Inductive computes : state -> values -> Prop :=
| computes_start : computes (initial T) blank
| computes_step s v a s' : computes s v -> step T s a = Some s' -> computes s' (carry s a v).

(** The executions are exactly the machine's. *)
Lemma computes_reachable s v : computes s v -> reachable T s.
Proof. induction 1; [apply leads_here | eapply leads_on; eauto]. Qed.

Lemma reachable_computes s : reachable T s -> exists v, computes s v.
Proof. induction 1 as [|? ? ? _ []]; eauto using computes. Qed.

End Values.

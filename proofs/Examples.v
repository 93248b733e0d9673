(** A table with its certificate, and two traces, run through the checker and the validator inside
    Coq: a program that refused everything would be sound too. *)

From Tallyproof Require Import Machine Traces.
From Tallyproof.Checker Require Import Certificate Check.
From Tallyproof.Validator Require Outcome Validate.

Definition all : access := {| buffer := 0; bytes := None; version := 0 |}.
Definition put (d : client) : op := Send [d] 1 false false false (Some all) false (Some 0) None 0 None None.

(** Each client's only buffer and only counter have the name 0. Client 0 sends a position and
    waits for the force; client 1 does [answer]. *)
Definition exchange (answer : list op) : table :=
  let ask := [put 1; Wait (0, 0) 1 false; Read 0 all 0] in
  {| clients := 2; period := 1; size _ := 3; step_at _ _ := 0;
     program c i := nth (Z.to_nat i) (if c =? 0 then ask else answer) Compute;
     depth _ := 0; start _ := 0; capacity _ := 1; flag_start _ := 0; flag_stride _ := 0;
     pressure := Network |}.

Definition reuse : table := exchange [Wait (1, 0) 1 false; Read 1 all 0; put 0].
Definition force_first : table := exchange [Wait (1, 0) 1 false; put 0; Read 1 all 0].

(** Fact [c]: the wait of client [c] follows the arrival of the other's packet. Cell [c] is the
    buffer of client [c]. *)
Definition exchange_certificate (answer_at read_at : Z) : certificate :=
  let send_at c := if c =? 0 then 0 else answer_at in
  let wait_at c := 1 - c in
  let packet_for c := Event Arrived (1 - c) (send_at (1 - c)) c in
  let fact_of c := {| premise_client := c; premise_instance := wait_at c; conclusion := packet_for c |} in
  let alone tick u e :=
    {| opens_at := (0, tick); use := u; members := {| items := 1; item _ := {| earliest := instance e; final := e |} |} |} in
  let layers c j :=
    if j =? 0 then alone 0 Replacing (packet_for c)
    else alone 1 Reading (passed c (if c =? 0 then 2 else read_at)) in
  {| order :=
       {| facts := {| items := 2; item := fact_of |};
          given := 0;
          rule_of _ := Tight 0 1;
          route a b := [(who a, if instance a <? wait_at (who a) then -1 else 0)];
          fan_out c i := {| items := if i =? send_at c then 1 else 0; item _ := 1 - c |};
          target_slot _ _ _ := 0;
          relay := instance;
          last_poll _ n := n;
          rank c i := if c =? 1 then 1 + i else 4 * i;
          ranks := 9 |};
     list_counters _ := {| items := 2; item c := (c, 0) |};
     counter_info '(c, _) :=
       {| increments := {| items := 1; item _ := packet_for c |};
          earlier_counts j := j; rate := 1; level _ := 0; one_sender := false; one_lane := false;
          waiters := [c];
          waiter_info _ := {| marks := {| items := 1; item _ := wait_at c |}; gate _ := wait_at c - 3 |} |};
     tally _ _ := 1;
     needed _ _ := 1;
     list_flags _ := {| items := 0; item _ := (0, 0) |};
     flag_info _ := {| storers := {| items := 0; item := packet_for |}; rising := false |};
     await_info _ _ := {| since := None; awaited := None; latest := 0; spoiler := None |};
     cuts_of '(c, _) := Cell c;
     list_cells _ := {| items := 2; item c := {| items := 2; item := layers c |} |};
     posts _ := {| items := 0; item _ := (0, 0) |};
     window_of _ _ := None;
     jams := {| posting _ := false; posts_to _ _ := false; lane_held _ _ := false;
                counter_held _ := false; flag_held _ := false |};
     counter_slot := fst;
     increment_slot _ := 0;
     mark_slot _ _ := 0;
     flag_slot _ := 0;
     store_slot _ := 0;
     visit_slot c i _ := (if i =? send_at c then 0 else 1, 0);
     post_slot _ _ := 0 |}.

Example reuse_accepted : forall h, check reuse (exchange_certificate 2 1) h = None.
Proof. intros []; vm_compute; reflexivity. Qed.

(** The next position may land while client 1 has yet to read this one. *)
Example force_first_refused :
  check force_first (exchange_certificate 1 2) Second = Some (BadOperation SparesReads 0 0).
Proof. vm_compute; reflexivity. Qed.

(** The force goes to nobody, whatever the certificate says. *)
Example made_up_target_refused :
  let lost := Send [] 1 false false false (Some all) false (Some 0) None 0 None None in
  check (exchange [Wait (1, 0) 1 false; Read 1 all 0; lost]) (exchange_certificate 2 1) First =
  Some (BadOperation Listed 1 2).
Proof. vm_compute; reflexivity. Qed.

Definition position_sent (n : Z) : list Traces.event := [Injects 0 n 1; Arrives 0 n 1 1].

Example reuse_validated : exists v, Validate.validate reuse
  (position_sent 0 ++ [Completes 1 0; Completes 1 1; Injects 1 2 1; Arrives 1 2 0 1; Completes 0 1; Completes 0 2] ++
   position_sent 3 ++ [Completes 1 3; Completes 1 4]) = Outcome.Fine v.
Proof. vm_compute; eexists; reflexivity. Qed.

Example force_first_overwritten : Validate.validate force_first
  (position_sent 0 ++ [Completes 1 0; Injects 1 1 1; Arrives 1 1 0 1; Completes 0 1; Completes 0 2] ++
   position_sent 3 ++ [Completes 1 2]) = Outcome.Refused (Outcome.Overwritten (1, 0) (0, 0) (1, 0)).
Proof. vm_compute; reflexivity. Qed.

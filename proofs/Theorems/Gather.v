(** Counted completion for any number of senders. *)

From Tallyproof.Theorems Require Import Tactics.

Section Gather.
Variables (senders : Z) (packets : client -> Z) (limit : Z).
Hypothesis Hsenders : 1 <= senders.
Hypothesis Hpackets : forall c, 1 <= packets c.
Let count := sum packets (range senders).
Hypothesis Hlimit : count <= limit.
Let T := gather senders packets count limit.

Inductive role : client -> Z -> op -> Prop :=
| put c : 0 <= c < senders -> role c 0 (Put [senders] data (packets c))
| wait_ack c : 0 <= c < senders -> role c 1 (Wait (c, ack) 1 false)
| wait_data : role senders 0 (Wait (senders, data) count false)
| read : role senders 1 (Read senders (whole data) 0)
| reply : role senders 2 (Signal (range senders) ack false false).

Lemma has_role c i o : has T c i o -> role c i o.
Proof.
  intros ([Hc _]%active_spec & Hi & <-). revert Hc Hi. cbn. split_ifs; intros Hc Hi;
    try replace c with senders by lia;
    (replace i with 0 by lia) || (replace i with 1 by lia) || (replace i with 2 by lia);
      constructor; lia.
Qed.

Lemma role_has c i o : role c i o -> has T c i o.
Proof. unfold has, active. destruct 1; cbn; split_ifs; repeat split; lia. Qed.

Lemma awaits_data c : 0 <= c < senders -> awaits T senders 0 c 0.
Proof.
  intros Hc. econstructor; [apply role_has, wait_data | now apply role_has, put | apply feeds_send; cbn; auto].
Qed.

Lemma awaits_ack c : 0 <= c < senders -> awaits T c 1 senders 2.
Proof.
  intros Hc. econstructor; [now apply role_has, wait_ack | apply role_has, reply|].
  apply feeds_send. now rewrite in_range.
Qed.

Lemma data_fed : fed_by T (senders, data) (range senders) 0 packets.
Proof.
  split; [apply range_distinct | |].
  - intros a Ha%in_range. eexists. split; [now apply role_has, put | apply feeds_send; cbn; auto].
  - intros. rewrite in_range. roles has_role.
Qed.

Lemma ack_fed c : 0 <= c < senders -> fed_by T (c, ack) [senders] 2 (fun _ => 1).
Proof.
  intros Hc. split; [apply one_distinct | |].
  - intros a [<-|[]]. eexists. split; [apply role_has, reply|]. apply feeds_send. now rewrite in_range.
  - intros. roles has_role.
Qed.

Lemma gather_counted : counted T.
Proof.
  split; try easy.
  - apply well_formed_by; [easy|]. intros. roles has_role; auto.
  - intros. roles has_role; constructor.
  - assert (1 * how_many (range senders) <= count)
      by (rewrite <- (sum_const (fun _ => 1)) by easy; now apply sum_le).
    rewrite range_length in * by lia.
    intros. roles has_role; (split; [cbn; lia|]); eauto 6 using data_fed.
    exists [senders], 2, (fun _ => 1). auto using ack_fed.
  - intros. roles has_role.
  - intros. unfold gated. roles has_role.
    + exists 1, 2. split; [now apply awaits_ack | lia].
    + exists 0, 0. split; [now apply awaits_data | lia].
Qed.

Lemma gather_buffered : buffered T.
Proof.
  split; [easy | |]; intros.
  - roles has_role. do 3 eexists. split; [apply role_has, read | easy].
  - split; [easy|]. unfold in_turn. roles has_role. split.
    + exists 1, 2. split; [now apply awaits_ack | lia].
    + intros s Hs. eapply (awaited_landed T gather_counted);
        [easy | apply role_has, wait_data | now apply role_has, put | apply feeds_send; cbn; auto | lia].
Qed.

Theorem gather_safe : safe T.
Proof.
  apply (counted_safe T gather_counted gather_buffered
    (fun c i => if c <? senders then 4 * i else i + 1)).
  - apply no_posts_polls. intros. now roles has_role.
  - split; intros; roles has_role; split_ifs.
Qed.

End Gather.

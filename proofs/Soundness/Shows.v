(** What the tests run, [shows], decides what the theorems exclude, [violation]. *)

From Tallyproof Require Import Machine Explore.
From Tallyproof.Soundness Require Import Steps Arithmetic.

Section Shows.
Variable T : table.

Lemma some_instance_spec horizon test : some_instance T horizon test = true <->
  exists c n, active T c = true /\ 0 <= n < horizon c /\ test c n = true.
Proof.
  unfold some_instance; rewrite existsb_exists; split.
  - intros (c & _ & [Hc (n & Hn%in_range & H)%existsb_exists]%andb_prop); eauto.
  - intros (c & n & Hc & Hn%in_range & H); exists c; split; [now apply in_range, active_spec|].
    rewrite Hc; apply existsb_exists; eauto.
Qed.

Lemma some_write_spec s d x test : some_write T s d x test = true <->
  exists c n w, writes_over T c n w d x /\ n < pc s c + size T c /\ test c n w = true.
Proof.
  unfold some_write, writes_over; rewrite some_instance_spec; split.
  - intros (c & n & ? & ? & H); destruct writes as [w|] eqn:E; [|discriminate].
    apply andb_prop in H as [[?%existsb_eqb ?]%andb_prop ?]; now exists c, n, w.
  - intros (c & n & w & (? & ? & E & Hd%existsb_eqb & Hx) & ? & ?); exists c, n; now rewrite E, Hd, Hx.
Qed.

Lemma bad_read_spec s a odds : bad_read T s a odds = true <->
  exists c n r c' n' w, let d := holder (op_of T c n) in
    reading s a = Some (c, n) /\ reads (op_of T c n) = Some r /\ writes_over T c' n' w d (fst r) /\
    n' < pc s c' + size T c' /\ odds d (expected T c n r) c' n' w = true.
Proof.
  unfold bad_read; split.
  - destruct reading as [[c n]|]; [|discriminate]; destruct reads as [r|] eqn:E; [|discriminate].
    intros (c' & n' & w & H)%some_write_spec; now exists c, n, r, c', n', w.
  - intros (c & n & r & c' & n' & w & -> & -> & H); apply some_write_spec; eauto.
Qed.

Lemma landed_is_near s c n w d x : reachable T s -> writes_over T c n w d x ->
  some_landed T s c n d = true -> n < pc s c + size T c.
Proof.
  intros R [Hsize%active_size _]; unfold some_landed; destruct injects; [|lia].
  pose proof (landed_sent T s c n d R); pose proof (sent_real T s c n R); lia.
Qed.

Lemma pending_is_near s c n w d x t : 0 <= period T -> reachable T s -> writes_over T c n w d x ->
  older t (label T c n w) = false -> all_landed T s c n d = false -> exists m,
  writes_over T c m w d x /\ m < pc s c + size T c /\
  older t (label T c m w) = false /\ all_landed T s c m d = false.
Proof.
  intros Hperiod R W Hlabel Hpending; pose proof W as (Hc & _ & Hw); pose proof (active_size T c Hc) as Hsize.
  destruct (Z.lt_ge_cases n (pc s c)); [exists n; repeat split; try apply W; auto; lia|].
  pose proof (strides_bounds (pc s c - n) _ Hsize) as Hr; pose proof (pc_nonneg T s c R).
  set (r := Loops.strides _ _) in Hr; exists (n + r * size T c); clear Hpending.
  unfold writes_over, all_landed; rewrite op_of_shift, label_shift, (proj2 (Z.ltb_ge _ _)) by lia.
  assert (r * period T <= 0) by (assert (r <= 0) by (clear - Hr Hsize H; nia); clear - Hperiod H1; nia).
  unfold older, later_by in *; cbn [fst snd]; repeat split; try apply Hw; lia.
Qed.

(** The violation is a matter of the state alone. *)
Definition of_state (v : kind) : Prop := v = LostCount \/ v = CounterOverflow.

Lemma shows_sound s a v : enabled T s a \/ of_state v -> shows T s a v = true -> violation T s v.
Proof.
  intros Ha; destruct v; cbn [shows violation]; try discriminate.
  1-3: destruct Ha as [Ha|[|]]; try discriminate.
  - intros (c & n & r & c' & n' & w & ? & ? & ? & _ & Hodds)%bad_read_spec.
    apply andb_prop in Hodds as [[?%Z.leb_le ?%negb_true_iff]%andb_prop ?%negb_true_iff].
    now exists a, c, n, r, c', n', w.
  - intros (c & n & r & c' & n' & w & ? & ? & ? & _ & [? ?]%andb_prop)%bad_read_spec.
    now exists a, c, n, r, c', n', w.
  - unfold bad_write; destruct (landing T s a) as [[[c n] d]|] eqn:E; [|discriminate].
    destruct writes as [w|] eqn:Hw; [|discriminate].
    intros (c' & n' & w' & ? & _ & [[? ?]%andb_prop ?]%andb_prop)%some_write_spec.
    now exists a, c, n, d, w, c', n', w'.
  - unfold loses_counts; intros (c & _ & Hc & _ & H)%some_instance_spec.
    destruct does as [| |[]] eqn:E; try discriminate; apply Z.ltb_lt in H; eauto.
  - unfold overflows, waiter; intros (c & n & Hc & _ & H)%some_instance_spec.
    destruct does as [| |[]] eqn:E; try discriminate; apply Z.ltb_lt in H; eauto 8.
Qed.

Lemma shows_complete s v : 0 <= period T -> reachable T s -> v <> Deadlock -> violation T s v ->
  exists a, (enabled T s a \/ of_state v) /\ shows T s a v = true.
Proof.
  intros Hperiod R Hv; unfold of_state; destruct v; cbn [shows violation]; [..|easy].
  - intros (a & c & n & r & c' & n' & w & Ha & ? & ? & W & Ht%Z.leb_le & Hlabel & Hpending).
    destruct (pending_is_near s c' n' w _ _ _ Hperiod R W Hlabel Hpending) as (m & ? & ? & Hl & Hm).
    exists a; split; [auto|]; apply bad_read_spec; exists c, n, r, c', m, w; cbv zeta; now rewrite Ht, Hl, Hm.
  - intros (a & c & n & r & c' & n' & w & Ha & ? & ? & W & Hlabel & Hsome).
    exists a; split; [auto|]; apply bad_read_spec; exists c, n, r, c', n', w; cbv zeta.
    rewrite Hlabel; eauto 6 using landed_is_near.
  - intros (a & c & n & d & w & c' & n' & w' & Ha & E & Hw & W & Hplain & Hlabel & Hsome).
    exists a; split; [auto|]; unfold bad_write; rewrite E, Hw; apply some_write_spec; exists c', n', w'.
    rewrite Hplain, Hlabel; eauto using landed_is_near.
  - intros (c & k & Hc & E & H%Z.ltb_lt); exists (Execute c); split; [auto|].
    apply some_instance_spec; exists c, 0; unfold loses_counts; now rewrite E.
  - intros (c & k & (Hc & n & count & E) & H%Z.ltb_lt); exists (Execute c); split; [auto|].
    destruct (in_rounds T c n Hc) as (i & r & -> & Hi & _); rewrite op_of_shift in E.
    apply some_instance_spec; exists c, i; unfold overflows; now rewrite E.
Qed.

Theorem shows_decides s v : 0 <= period T -> reachable T s -> v <> Deadlock ->
  violation T s v <-> exists a, (enabled T s a \/ of_state v) /\ shows T s a v = true.
Proof. split; [now apply shows_complete | intros (a & ? & ?); now apply shows_sound with a]. Qed.

End Shows.

(** Dictionaries, loops and outcomes, and what repeating an action amounts to. *)

From Tallyproof Require Import Machine Traces Checker.Loops.
From Tallyproof.Soundness Require Import Steps Arithmetic.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome.

Lemma get_put {A} (D : dict A) x y z v x' y' z' :
  (x' = x /\ y' = y /\ z' = z) /\ get (put D x y z v) x' y' z' = v \/
  ~ (x' = x /\ y' = y /\ z' = z) /\ get (put D x y z v) x' y' z' = get D x' y' z'.
Proof. unfold get, put; destruct (_ && _) eqn:?; [left | right]; split; auto; lia. Qed.

(** The two cases of a [get] after a [put] in the goal. *)
Ltac look_up :=
  match goal with |- context [get (put ?D ?x ?y ?z ?v) ?x' ?y' ?z'] =>
    let E := fresh "Hkey" in destruct (get_put D x y z v x' y' z') as [[E ->] | [E ->]]
  end.

Ltac each_if := repeat match goal with |- context [if ?test then _ else _] => destruct test eqn:? end.

(** Follows [H : ... = Fine _] through its tests, leaving what each of them found. *)
Ltac went_well H :=
  cbv zeta in H;
  repeat match type of H with
  | match ?first with Fine _ => _ | Refused _ => _ end = _ => destruct first eqn:?; [|discriminate H]
  | (if ?test then _ else Refused _) = _ => destruct test eqn:?; [|discriminate H]
  end.

Lemma first_of_some {A} test (l : list A) x : first_of test l = Some x -> In x l /\ test x = true.
Proof. induction l as [|y l]; cbn; [easy|]; destruct (test y) eqn:?; [intros [= <-]|]; tauto. Qed.

Lemma first_of_none {A} test (l : list A) x : first_of test l = None -> In x l -> test x = false.
Proof. induction l as [|y l]; cbn; [easy|]; destruct (test y) eqn:?; [easy|]; intros ? [<-|]; auto. Qed.

Lemma in_map_back {A B} (f : A -> B) l y : In y (map_back f l) <-> exists x, f x = y /\ In x l.
Proof.
  rewrite <- in_map_iff; unfold map_back.
  assert (G : forall r, In y (fold_left (fun r x => f x :: r) l r) <-> In y (map f l) \/ In y r).
  { induction l as [|x l IH]; intros r; cbn; [|rewrite IH; cbn]; tauto. }
  rewrite G; cbn; tauto.
Qed.

(** What every pass of a loop keeps is true at its end, if it was at the start or after some pass. *)
Lemma fold_list_gives {A X} (Q : A -> Prop) (f : A -> X -> A) l : (forall a x, In x l -> Q a -> Q (f a x)) ->
  forall a, Q a \/ (exists x, In x l /\ forall a, Q (f a x)) -> Q (fold_left f l a).
Proof.
  induction l as [|y l IH]; cbn; intros Hkeeps a; [now intros [|(? & [] & _)]|].
  intros [|(x & [->|] & ?)]; apply IH; eauto.
Qed.

Lemma fold_below_gives {A} (Q : A -> Prop) f n a : (forall a i, Q a -> Q (f a i)) ->
  Q a \/ (exists i, 0 <= i < n /\ forall a, Q (f a i)) -> Q (fold_below n f a).
Proof.
  intros Hkeeps; induction n as [n Hn | n Hn IH] using upward_induction.
  - rewrite fold_empty by assumption; intros [|(i & ? & _)]; [assumption | lia].
  - rewrite fold_next by assumption; intros [|(i & ? & ?)]; [auto|].
    destruct (Z.eq_dec i n) as [<-|]; [auto|]; apply Hkeeps, IH; right; exists i; split; [lia | auto].
Qed.

Lemma fold_ops_gives {A B} (Q : A -> Prop) T (about : client -> B) f a :
  (forall c a i, Q a -> Q (f (about c) c a i)) ->
  Q a \/ (exists c i, active T c = true /\ 0 <= i < size T c /\ forall a, Q (f (about c) c a i)) ->
  Q (fold_ops T about f a).
Proof.
  unfold fold_ops; intros Hkeeps H; apply fold_below_gives; [intros; apply fold_below_gives; auto|].
  destruct H as [|(c & i & [? _]%active_spec & ? & ?)]; [auto|].
  right; exists c; split; [assumption|]; intros; apply fold_below_gives; eauto.
Qed.

Lemma older_false a b : older a b = false <-> fst b < fst a \/ fst b = fst a /\ snd b <= snd a.
Proof. unfold older; lia. Qed.

Section Repeats.
Variables (T : table) (a : action).

Lemma repeats_leads fine k s s' : repeats T a fine k s s' -> 0 <= k /\ leads_to T s s'.
Proof.
  induction 1 as [|k s s1 s2 _ H%leads_step _ [? ?]]; (split; [lia|]); eauto using leads_here, leads_trans.
Qed.

Lemma repeats_once (fine : state -> Prop) s s' : fine s -> step T s a = Some s' -> repeats T a fine 1 s s'.
Proof. intros; apply (repeats_more T a fine 0 s s'); auto using repeats_done. Qed.

(** [P j] describes the state after [j] of the [k] actions. *)
Lemma repeats_by (P : Z -> state -> Prop) (fine : state -> Prop) k s : 0 <= k -> P 0 s ->
  (forall j s1, 0 <= j < k -> leads_to T s s1 -> P j s1 ->
     fine s1 /\ exists s2, step T s1 a = Some s2 /\ P (j + 1) s2) ->
  exists s', repeats T a fine k s s' /\ P k s'.
Proof.
  intros Hk Hstart Hnext.
  enough (G : forall left, 0 <= left -> left <= k -> forall s1, leads_to T s s1 -> P (k - left) s1 ->
    exists s', repeats T a fine left s1 s' /\ P k s').
  { apply G; [lia | lia | constructor | now rewrite Z.sub_diag]. }
  refine (natlike_ind _ _ _).
  - intros _ s1 _; rewrite Z.sub_0_r; eauto using repeats_done.
  - unfold Z.succ; intros left ? IH ? s1 Hleads HP.
    destruct (Hnext (k - (left + 1)) s1) as (? & s2 & ? & HP2); [lia | assumption..|].
    replace (k - (left + 1) + 1) with (k - left) in HP2 by lia.
    destruct (IH ltac:(lia) s2) as (s' & ? & ?); eauto using leads_on, repeats_more.
Qed.

End Repeats.

(** A ledger loses no instance that is not done, so a demand that it meets is met. *)

From Tallyproof Require Import Machine.
From Tallyproof.Soundness Require Import Steps Arithmetic.
From Tallyproof Require Import Checker.Dict.
From Tallyproof.Validator Require Import Outcome Ledger.
From Tallyproof.Validation Require Import Basics.

Section Ledgers.
Variables (T : table) (gain : client -> Z).

(** Instance [n] and its rank [l] come some rounds after [m] and [rank]. *)
Definition recurs_as (c m : Z) (rank : Z * Z) (n : Z) (l : Z * Z) : Prop :=
  exists r, 0 <= r /\ 0 <= gain c /\ n = m + r * size T c /\ l = (fst rank + r * gain c, snd rank).

Fixpoint owed (c n d : Z) (l : Z * Z) (t : ledger) : Prop :=
  match t with
  | Blank => False
  | Entry rank c' m d' => c' = c /\ d' = d /\ recurs_as c m rank n l
  | Both least a b => older l least = false /\ (owed c n d l a \/ owed c n d l b)
  end.

Lemma recurs_later c m rank n l : recurs_as c m rank n l -> older l rank = false.
Proof. intros (r & ? & ? & _ & ->); apply older_false; cbn; nia. Qed.

Lemma owed_least c n d l t : owed c n d l t ->
  match t with Blank => False | Entry least _ _ _ | Both least _ _ => older l least = false end.
Proof. destruct t; cbn; [easy | intros (_ & _ & ?%recurs_later) | intros []]; assumption. Qed.

Lemma owed_both c n d l a b : owed c n d l a \/ owed c n d l b -> owed c n d l (both a b).
Proof.
  assert (Hlower : forall x y, older l x = false \/ older l y = false -> older l (if older y x then y else x) = false).
  { intros x y; destruct (older y x) eqn:E; revert E; unfold older; lia. }
  intros H; pose proof (owed_least c n d l a); pose proof (owed_least c n d l b).
  destruct a, b; cbn [both]; try (destruct H; [contradiction || assumption..]);
    (split; [apply Hlower; destruct H; auto | exact H]).
Qed.

Lemma owed_enter c n d l entry t : owed c n d l t \/ owed c n d l entry -> owed c n d l (enter entry t).
Proof. induction t; cbn [enter]; intros H; apply owed_both; [assumption..|]; cbn in H; tauto. Qed.

Section Covers.
Context {B : Type} (about : client -> B) (postings : B -> client -> Z -> list posting).

(** The instance, with its destination and rank, belongs in the ledger [x y z]. *)
Definition belongs (x y z c n d : Z) (l : Z * Z) : Prop :=
  exists i rank, active T c = true /\ 0 <= i < size T c /\
    In (Posting x y z rank d) (postings (about c) c i) /\ recurs_as c i rank n l.

Definition covers (Done : client -> Z -> client -> Prop) (D : dict ledger) : Prop :=
  forall x y z c n d l, belongs x y z c n d l -> Done c n d \/ owed c n d l (get D x y z).

Lemma covers_at_first Done : covers Done (open_ledgers T about postings).
Proof.
  intros x y z c n d l (i & rank & Hc & Hi & Hposted & Hrecurs); right.
  set (Q := fun D : dict ledger => owed c n d l (get D x y z)).
  assert (Hkeeps : forall D x' y' z' entry, Q D -> Q (put D x' y' z' (enter entry (get D x' y' z')))).
  { unfold Q; intros; look_up; [destruct Hkey as (<- & <- & <-); apply owed_enter|]; auto. }
  apply (fold_ops_gives Q).
  - intros; apply fold_list_gives; [intros ? []|]; auto.
  - right; exists c, i; do 2 (split; [assumption|]); intros; apply fold_list_gives; [intros ? []; auto|].
    right; eexists; split; [exact Hposted|]; intros; unfold Q; look_up; [|tauto].
    apply owed_enter; cbn; auto.
Qed.

Lemma covers_more (Done Done' : client -> Z -> client -> Prop) D :
  (forall c n d, Done c n d -> Done' c n d) -> covers Done D -> covers Done' D.
Proof. intros Hmore H x y z c n d l [|]%H; auto. Qed.

Variables (done : client -> Z -> client -> bool) (limit : Z * Z).

Lemma catch_up_keeps c n d l fuel : forall rank m, recurs_as c m rank n l ->
  done c n d = true \/ owed c n d l (catch_up T gain done limit fuel rank c m d).
Proof.
  induction fuel as [|fuel IH]; intros rank m H; cbn [catch_up]; [cbn; auto|].
  destruct (_ && _) eqn:E; [|cbn; auto]; apply andb_prop in E as [_ ?].
  destruct H as (r & ? & ? & Hn & Hl); destruct (Z.eq_dec r 0) as [->|].
  - left; now replace n with m by lia.
  - apply IH; exists (r - 1); subst l; cbn [fst snd]; repeat split; try f_equal; lia.
Qed.

Lemma settle_keeps c n d l t :
  owed c n d l t -> done c n d = true \/ owed c n d l (settle T gain done limit t).
Proof.
  induction t as [|rank c' m d'|least a IHa b IHb]; cbn [settle]; [easy|..]; destruct (older limit _); auto.
  - intros (-> & -> & ?); now apply catch_up_keeps.
  - intros [_ [[|]%IHa | [|]%IHb]]; auto using owed_both.
Qed.

Lemma overdue_none matters c n d l t : overdue limit matters t = None -> older limit l = false ->
  (forall r, matters c (n + r * size T c) = true) -> ~ owed c n d l t.
Proof.
  intros H Hl Hmatters; revert H.
  assert (Hbelow : forall least, older l least = false -> older limit least = false).
  { intros least; revert Hl; unfold older; lia. }
  induction t as [|rank c' m d'|least a IHa b IHb]; cbn [overdue owed]; [easy|..].
  - intros H (-> & -> & Hrecurs); rewrite (Hbelow _ (recurs_later _ _ _ _ _ Hrecurs)) in H.
    destruct Hrecurs as (r & _ & _ & Hn & _); replace m with (n + - r * size T c) in H by lia.
    now rewrite Hmatters in H.
  - intros H [Hleast Howed]; rewrite (Hbelow _ Hleast) in H; destruct (overdue _ _ a); [easy | tauto].
Qed.

Lemma demand_met (Done : client -> Z -> client -> Prop) matters why D D' x y z :
  (forall c n d, done c n d = true -> Done c n d) -> covers Done D ->
  demand T gain done limit matters why D x y z = Fine D' ->
  covers Done D' /\ forall c n d l, belongs x y z c n d l -> older limit l = false ->
    (forall r, matters c (n + r * size T c) = true) -> Done c n d.
Proof.
  unfold demand; intros Hdone Hcovers; destruct overdue as [[]|] eqn:Hnone; intros [= <-]; split.
  - intros x' y' z' c n d l [|Howed]%Hcovers; [auto|]; look_up; [|auto].
    destruct Hkey as (-> & -> & ->); apply settle_keeps in Howed as [|]; auto.
  - intros c n d l [|[|Howed]%settle_keeps]%Hcovers Hl Hmatters; auto.
    now apply (overdue_none matters) in Howed.
Qed.

End Covers.
End Ledgers.

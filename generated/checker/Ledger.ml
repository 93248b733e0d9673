(* Extracted from Ledger.v by make -C proofs extract. Do not edit. *)
open Dict
open Machine
open Outcome

type ledger =
| Blank
| Entry of (int * int) * int * int * int
| Both of (int * int) * ledger * ledger

(** val both : ledger -> ledger -> ledger **)

let both a b =
  match a with
  | Blank -> b
  | Entry (x, _, _, _) ->
    (match b with
     | Blank -> a
     | Entry (y, _, _, _) -> Both ((if older y x then y else x), a, b)
     | Both (y, _, _) -> Both ((if older y x then y else x), a, b))
  | Both (x, _, _) ->
    (match b with
     | Blank -> a
     | Entry (y, _, _, _) -> Both ((if older y x then y else x), a, b)
     | Both (y, _, _) -> Both ((if older y x then y else x), a, b))

(** val enter : ledger -> ledger -> ledger **)

let rec enter entry t = match t with
| Both (_, a, b) -> both (enter entry b) a
| _ -> both t entry

type posting =
| Posting of int * int * int * (int * int) * int

(** val open_ledgers :
    table -> (int -> 'a1) -> ('a1 -> int -> int -> posting list) -> ledger
    dict **)

let open_ledgers t about postings =
  fold_ops t about (fun b c d i ->
    (fun f l a -> List.fold_left f a l) (fun d0 pat ->
      let Posting (x, y, z, rank, d1) = pat in
      In_place.put d0 x y z
        (enter (Entry (rank, c, i, d1)) (In_place.get d0 x y z)))
      (postings b c i) d) (In_place.empty Blank)

(** val catch_up :
    table -> (int -> int) -> (int -> int -> int -> bool) -> (int * int) ->
    int -> (int * int) -> int -> int -> int -> ledger **)

let rec catch_up t gain done0 limit fuel rank c n d =
  (fun zero succ n -> if n = 0 then zero () else succ (n - 1))
    (fun _ -> Entry (rank, c, n, d))
    (fun fuel0 ->
    if (&&) (not (older limit rank)) (done0 c n d)
    then catch_up t gain done0 limit fuel0
           ((Checked.add (fst rank) (gain c)), (snd rank)) c
           (Checked.add n (t.size c)) d
    else Entry (rank, c, n, d))
    fuel

(** val settle :
    table -> (int -> int) -> (int -> int -> int -> bool) -> (int * int) ->
    ledger -> ledger **)

let rec settle t gain done0 limit t0 = match t0 with
| Blank -> t0
| Entry (rank, c, n, d) ->
  if older limit rank
  then t0
  else catch_up t gain done0 limit
         ((Checked.max 0)
           (Checked.add (Checked.sub (fst limit) (fst rank)) 1)) rank c n d
| Both (least, a, b) ->
  if older limit least
  then t0
  else both (settle t gain done0 limit a) (settle t gain done0 limit b)

(** val overdue :
    (int * int) -> (int -> int -> bool) -> ledger -> (int * int) option **)

let rec overdue limit matters = function
| Blank -> None
| Entry (rank, c, n, _) ->
  if (&&) (not (older limit rank)) (matters c n) then Some (c, n) else None
| Both (least, a, b) ->
  if older limit least
  then None
  else (match overdue limit matters a with
        | Some p -> Some p
        | None -> overdue limit matters b)

(** val demand :
    table -> (int -> int) -> (int -> int -> int -> bool) -> (int * int) ->
    (int -> int -> bool) -> (int -> int -> refusal) -> ledger dict -> int ->
    int -> int -> ledger dict outcome **)

let demand t gain done0 limit matters why d x y z =
  let t0 = settle t gain done0 limit (In_place.get d x y z) in
  (match overdue limit matters t0 with
   | Some p -> let (c, n) = p in Refused (why c n)
   | None -> Fine (In_place.put d x y z t0))

(* Extracted from Contents.v by make -C proofs extract. Do not edit. *)
open Control
open Dict
open Ledger
open Machine
open Outcome

type mark = { region : access; plain : bool; latest : (int * int) }

(** val alike : mark -> mark -> bool **)

let alike a b =
  (&&)
    ((&&) (if a.plain then b.plain else not b.plain)
      (Checked.eqb a.region.buffer b.region.buffer))
    (match a.region.bytes with
     | Some x ->
       (match b.region.bytes with
        | Some y -> same x y
        | None -> false)
     | None -> (match b.region.bytes with
                | Some _ -> false
                | None -> true))

(** val remember : mark -> mark list -> mark list **)

let rec remember new0 marks = match marks with
| [] -> new0 :: []
| m :: rest ->
  if alike m new0
  then if older m.latest new0.latest then new0 :: rest else marks
  else m :: (remember new0 rest)

(** val landed_after :
    mark list -> access -> (int * int) -> bool -> mark option **)

let landed_after marks x l any =
  first_of (fun m ->
    (&&) ((&&) (older l m.latest) ((||) any m.plain)) (overlap x m.region))
    marks

(** val writings : table -> unit -> int -> int -> posting list **)

let writings t _ c i =
  let o = t.program c i in
  (match o.writes with
   | Some w ->
     let l = label t c i w in
     map_back (fun d -> Posting (d, (fst w).buffer, 0, l, d)) (receivers o)
   | None -> [])

(** val touches : table -> access -> int -> int -> bool **)

let touches t x c n =
  match (op_of t c n).writes with
  | Some w -> overlap x (fst w)
  | None -> false

(** val check_read :
    table -> control -> ledger dict -> mark list dict -> op -> int -> int ->
    ledger dict outcome **)

let check_read t k w m o c n =
  match o.reads with
  | Some r ->
    let d = o.holder in
    let b = (fst r).buffer in
    let l = expected t c n r in
    (match if Checked.ltb (fst l) 0
           then Fine w
           else demand t (fun _ -> t.period) (has_landed k) l
                  (touches t (fst r)) (fun x x0 -> NotLanded ((d, b), l, x,
                  x0)) w d b 0 with
     | Fine w0 ->
       (match landed_after (In_place.get m d b 0) (fst r) l true with
        | Some m0 -> Refused (Overwritten ((d, b), l, m0.latest))
        | None -> Fine w0)
     | Refused why -> Refused why)
  | None -> Fine w

(** val check_write :
    table -> mark list dict -> op -> int -> int -> int -> mark list dict
    outcome **)

let check_write t m o c n d =
  match o.writes with
  | Some w ->
    let b = (fst w).buffer in
    let l = label t c n w in
    let marks =
      remember { region = (fst w); plain = (is_plain w); latest = l }
        (In_place.get m d b 0)
    in
    (match landed_after marks (fst w) l (is_plain w) with
     | Some m0 -> Refused (Stale ((d, b), m0.latest))
     | None -> Fine (In_place.put m d b 0 marks))
  | None -> Fine m

(* Extracted from Loops.v by make -C proofs extract. Do not edit. *)

(** val first_from : int -> int -> (int -> 'a1 option) -> 'a1 option **)

let rec first_from fuel i f =
  (fun zero succ n -> if n = 0 then zero () else succ (n - 1))
    (fun _ -> None)
    (fun fuel0 ->
    match f i with
    | Some a -> Some a
    | None -> first_from fuel0 (Checked.add i 1) f)
    fuel

(** val all_from : int -> int -> (int -> bool) -> bool **)

let rec all_from fuel i f =
  (fun zero succ n -> if n = 0 then zero () else succ (n - 1))
    (fun _ -> true)
    (fun fuel0 -> (&&) (f i) (all_from fuel0 (Checked.add i 1) f))
    fuel

(** val fold_from : int -> int -> ('a1 -> int -> 'a1) -> 'a1 -> 'a1 **)

let rec fold_from fuel i f a =
  (fun zero succ n -> if n = 0 then zero () else succ (n - 1))
    (fun _ -> a)
    (fun fuel0 -> fold_from fuel0 (Checked.add i 1) f (f a i))
    fuel

(** val first_below : int -> (int -> 'a1 option) -> 'a1 option **)

let first_below n f =
  first_from ((Checked.max 0) n) 0 f

(** val all_below : int -> (int -> bool) -> bool **)

let all_below n f =
  all_from ((Checked.max 0) n) 0 f

(** val fold_below : int -> ('a1 -> int -> 'a1) -> 'a1 -> 'a1 **)

let fold_below n f a =
  fold_from ((Checked.max 0) n) 0 f a

(** val sum_below : int -> (int -> int) -> int **)

let sum_below n f =
  fold_below n (fun sum i -> Checked.add sum (f i)) 0

(** val all_numbered : int -> (int -> 'a1 -> bool) -> 'a1 list -> bool **)

let rec all_numbered i f = function
| [] -> true
| x :: l0 -> (&&) (f i x) (all_numbered (Checked.add i 1) f l0)

(** val unless : bool -> 'a1 -> 'a1 option **)

let unless ok why =
  if ok then None else Some why

(** val below : int -> int -> bool **)

let below i n =
  (&&) (Checked.leb 0 i) (Checked.ltb i n)

(** val strides : int -> int -> int **)

let strides distance stride =
  if (&&) (Checked.ltb 0 distance) (Checked.leb distance stride)
  then 1
  else if (&&) (Checked.leb distance 0)
            (Checked.ltb 0 (Checked.add distance stride))
       then 0
       else Checked.div (Checked.sub (Checked.add distance stride) 1) stride

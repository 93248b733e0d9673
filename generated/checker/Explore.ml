(* Extracted from Explore.v by make -C proofs extract. Do not edit. *)
open Machine

(** val some_instance :
    table -> (int -> int) -> (int -> int -> bool) -> bool **)

let some_instance t horizon has =
  List.exists (fun c ->
    (&&) (active t c) (List.exists (has c) (range (horizon c))))
    (range t.clients)

(** val some_write :
    table -> state -> int -> access -> (int -> int -> (access * sort) ->
    bool) -> bool **)

let some_write t s d x has =
  some_instance t (fun c -> Checked.add (s.pc c) (t.size c)) (fun c n ->
    match (op_of t c n).writes with
    | Some w ->
      (&&)
        ((&&) (List.exists (Checked.eqb d) (receivers (op_of t c n)))
          (overlap x (fst w))) (has c n w)
    | None -> false)

(** val bad_read :
    table -> state -> action -> (int -> (int * int) -> int -> int ->
    (access * sort) -> bool) -> bool **)

let bad_read t s a odds =
  match reading s a with
  | Some p ->
    let (c, n) = p in
    let d = (op_of t c n).holder in
    (match (op_of t c n).reads with
     | Some r -> some_write t s d (fst r) (odds d (expected t c n r))
     | None -> false)
  | None -> false

(** val bad_write : table -> state -> action -> bool **)

let bad_write t s a =
  match landing t s a with
  | Some p ->
    let (p0, d) = p in
    let (c, n) = p0 in
    (match (op_of t c n).writes with
     | Some w ->
       some_write t s d (fst w) (fun c' n' w' ->
         (&&)
           ((&&) ((||) (is_plain w) (is_plain w'))
             (older (label t c n w) (label t c' n' w')))
           (some_landed t s c' n' d))
     | None -> false)
  | None -> false

(** val loses_counts : table -> state -> int -> bool **)

let loses_counts t s c =
  match (op_of t c (s.pc c)).does with
  | Local needs ->
    (match needs with
     | Resets k -> Checked.ltb 0 (s.unwaited c k)
     | _ -> false)
  | _ -> false

(** val overflows : table -> state -> int -> int -> bool **)

let overflows t s c n =
  match (op_of t c n).does with
  | Local needs ->
    (match needs with
     | Waits (k, _) -> Checked.ltb (t.capacity k) (s.unwaited c k)
     | _ -> false)
  | _ -> false

(** val shows : table -> state -> action -> kind -> bool **)

let shows t s a = function
| PrematureRead ->
  bad_read t s a (fun d t0 c n w ->
    (&&) ((&&) (Checked.leb 0 (fst t0)) (not (older t0 (label t c n w))))
      (not (all_landed t s c n d)))
| Overwrite ->
  bad_read t s a (fun d t0 c n w ->
    (&&) (older t0 (label t c n w)) (some_landed t s c n d))
| StaleWrite -> bad_write t s a
| LostCount -> some_instance t (fun _ -> 1) (fun c _ -> loses_counts t s c)
| CounterOverflow -> some_instance t t.size (overflows t s)
| Deadlock -> false

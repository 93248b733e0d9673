(* Extracted from Alike.v by make -C proofs extract. Do not edit. *)
open Machine

(** val same_option :
    ('a1 -> 'a1 -> bool) -> 'a1 option -> 'a1 option -> bool **)

let same_option alike a b =
  match a with
  | Some x -> (match b with
               | Some y -> alike x y
               | None -> false)
  | None -> (match b with
             | Some _ -> false
             | None -> true)

(** val same_list : int list -> int list -> bool **)

let rec same_list a b =
  match a with
  | [] -> (match b with
           | [] -> true
           | _ :: _ -> false)
  | x :: a0 ->
    (match b with
     | [] -> false
     | y :: b0 -> (&&) (Checked.eqb x y) (same_list a0 b0))

(** val same_bool : bool -> bool -> bool **)

let same_bool a b =
  if a then b else not b

(** val same_number : int -> int -> bool **)

let same_number =
  Checked.eqb

(** val same_access : access -> access -> bool **)

let same_access a b =
  (&&)
    ((&&) (Checked.eqb a.buffer b.buffer) (Checked.eqb a.version b.version))
    (same_option same a.bytes b.bytes)

(** val same_read : (access * int) -> (access * int) -> bool **)

let same_read a b =
  (&&) (same_access (fst a) (fst b)) (Checked.eqb (snd a) (snd b))

(** val same_write : (access * sort) -> (access * sort) -> bool **)

let same_write a b =
  (&&) (same_access (fst a) (fst b))
    (match snd a with
     | Plain -> (match snd b with
                 | Plain -> true
                 | _ -> false)
     | Accumulating -> (match snd b with
                        | Accumulating -> true
                        | _ -> false)
     | Zeros x -> (match snd b with
                   | Zeros y -> Checked.eqb x y
                   | _ -> false))

(** val same_course : course -> course -> bool **)

let same_course a b =
  match a with
  | Packets x -> (match b with
                  | Packets y -> Checked.eqb x y
                  | _ -> false)
  | Messages x -> (match b with
                   | Messages y -> Checked.eqb x y
                   | _ -> false)
  | Local needs ->
    (match needs with
     | AtOnce ->
       (match b with
        | Local needs0 -> (match needs0 with
                           | AtOnce -> true
                           | _ -> false)
        | _ -> false)
     | Waits (k, x) ->
       (match b with
        | Local needs0 ->
          (match needs0 with
           | Waits (k', y) -> (&&) (same k k') (Checked.eqb x y)
           | _ -> false)
        | _ -> false)
     | Resets k ->
       (match b with
        | Local needs0 ->
          (match needs0 with
           | Resets k' -> same k k'
           | _ -> false)
        | _ -> false)
     | Drains ->
       (match b with
        | Local needs0 -> (match needs0 with
                           | Drains -> true
                           | _ -> false)
        | _ -> false)
     | Awaits (_, _, _) -> false
     | Quiets ->
       (match b with
        | Local needs0 -> (match needs0 with
                           | Quiets -> true
                           | _ -> false)
        | _ -> false))

(** val same_op : op -> op -> bool **)

let same_op a b =
  (&&)
    ((&&)
      ((&&)
        ((&&)
          ((&&)
            ((&&)
              ((&&)
                ((&&)
                  ((&&)
                    ((&&) (same_course a.does b.does)
                      (same_bool a.polls b.polls))
                    (Checked.eqb a.holder b.holder))
                  (same_list a.targets b.targets))
                (same_bool a.is_ordered b.is_ordered))
              (same_bool a.is_fenced b.is_fenced))
            (same_option same_read a.reads b.reads))
          (same_option same_write a.writes b.writes))
        (same_option same a.stores b.stores))
      (same_option same_number a.counts b.counts))
    (same_option same_number a.counts_fetch b.counts_fetch)

(* Each client's pace, and that of each buffer's users. *)

open Machine

let rec gcd a b = if b = 0 then a else gcd b (a mod b)

let make table ({ paces; order; _ } : Sections.t) : Paces.paces =
  if paces.rows <> table.clients then raise Not_found;
  let rounds = Array.init table.clients (fun c -> Checked.max 1 (Sections.cell paces c 0)) in
  (* The order lists the unrolled round, so a wild pace is refused before anything is built. *)
  let ops = Loops.sum_below table.clients (fun c -> Checked.mul rounds.(c) (table.size c)) in
  if ops <> order.rows then raise Not_found;
  let users = Places.records table (fun () -> ref None) in
  Numbering.each_op table (fun c _ o ->
      let note x d = users (d, x.buffer) := Some rounds.(c) in
      Option.iter (fun (x, _) -> note x o.holder) o.reads;
      Option.iter (fun w -> if is_plain w then List.iter (note (fst w)) (receivers o)) o.writes);
  { common = Array.fold_left (fun a b -> Checked.mul (a / gcd a b) b) 1 rounds;
    rounds = (fun c -> rounds.(c));
    pace_at = (fun buffer -> !(users buffer)) }

(* Trusted: runs the verified checker on a table and a certificate, and prints its answer. *)

open Check

let obligation = function
  | KeepsPace -> "keeps-pace"
  | Listed -> "listed"
  | RunsInOrder -> "runs-in-order"
  | FollowsStore -> "follows-store"
  | NotMissed -> "not-missed"
  | CountsFit -> "counts-fit"
  | LandsInTime -> "lands-in-time"
  | SparesReads -> "spares-reads"
  | PrecedesWrites -> "precedes-writes"
  | PostBounded -> "post-bounded"
  | FifosClear -> "fifos-clear"

let refusal table (sections : Sections.t) =
  if sections.paces.rows = 0 then check table (Hints.make table sections)
  else
    let paces = Pace_index.make table sections in
    Paces.check_unrolled table paces (Hints.make (Paces.unrolled table paces) sections)

let answer table sections =
  match refusal table sections with
  | None -> "accepted"
  | Some BadTable -> "table"
  | Some BadCell -> "misfit"
  | Some (BadOperation (unmet, c, i)) ->
      Printf.sprintf "%s %d %d" (obligation unmet) c (Checked.modulo i (table.size c))
  | Some (UnbalancedCounter (c, name)) -> Printf.sprintf "unbalanced %d %d" c name
  | Some (UngatedCounter (c, name)) -> Printf.sprintf "ungated %d %d" c name
  | Some (UnorderedFlag (c, name)) -> Printf.sprintf "unordered %d %d" c name
  | Some (BadFact index) -> Printf.sprintf "fact %d" index
  | exception Checked.Overflow -> "too-large"
  | exception (Invalid_argument _ | Not_found | Division_by_zero) -> "misfit"

let () =
  (* Nearly all that is kept is kept to the end, so collecting it often gains nothing. *)
  Gc.set { (Gc.get ()) with space_overhead = 400 };
  let table = Table_file.read Sys.argv.(1) in
  print_endline (answer table (Sections.parse (Table_file.contents Sys.argv.(2))))

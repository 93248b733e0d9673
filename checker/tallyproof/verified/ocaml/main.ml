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
  | InStrand -> "in-strand"
  | PollsEverywhere -> "polls-everywhere"
  | GetsEnough -> "gets-enough"

(* One of the two checks of Headlines.v, for either half. *)
let check_of table (sections : Sections.t) : half -> refusal option =
  match sections.folding with
  | Some folding ->
      let split = Strand_index.make table folding in
      let hints strand = Hints.make (Strands.table_of table strand) in
      Strands.check_folded table split (hints split.core sections) (hints split.rest folding.of_rest)
  | None -> check table (Hints.make table sections)

let accepted_exit = 77

(* A copy of this process does the second half. Unless it ends by accepting, that is done here. *)
let side_by_side check =
  match Unix.fork () with
  | exception Unix.Unix_error _ -> (match check First with None -> check Second | refused -> refused)
  | 0 -> Unix._exit (match check Second with None -> accepted_exit | Some _ | (exception _) -> 1)
  | copy -> (
      match check First with
      | None -> if snd (Unix.waitpid [] copy) = WEXITED accepted_exit then None else check Second
      | refused -> Unix.kill copy Sys.sigkill; refused
      | exception error -> Unix.kill copy Sys.sigkill; raise error)

let refusal table (sections : Sections.t) =
  if sections.paces.rows = 0 then side_by_side (check_of table sections)
  else
    let paces = Pace_index.make table sections in
    match Paces.check_paces table paces with
    | None -> side_by_side (check_of (Paces.unrolled table paces) sections)
    | refused -> refused

let answer table sections =
  match refusal table sections with
  | None -> "accepted"
  | Some BadTable -> "table"
  | Some Misfit -> "misfit"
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
  Sys.set_signal Sys.sigchld Signal_default;
  let table = Table_file.read Sys.argv.(1) in
  (* A line says that the certificate is there. *)
  ignore (read_line ());
  print_endline (answer table (Sections.parse (Table_file.contents Sys.argv.(2))))

(* Each flag's stores in the certificate's order, and those that bear on each await. *)

open Machine
open Certificate
open Ints
open Places

type flag = { landings : event pile; mutable slot : int; mutable never_falls : bool }

type t = {
  awaited : (int * int) slice;
  flag : int * int -> flag;
  awaits : await_hints Names.t;  (* by operation *)
  store_slot : event -> int;
}

let no_store = min_int
let hints flag = { storers = slice flag.landings; rising = flag.never_falls }

let make (n : Numbering.t) (rows : Sections.section) =
  let flag = records n.table (fun () -> { landings = pile (); slot = -1; never_falls = false }) in
  let awaited = pile () and awaits = Names.create 16 and slots = Names.create 16 in
  let id e =
    let op = Numbering.op n e.who e.instance in
    if e.stage_of = Done then 2 * op else (2 * Numbering.copy n op e.dest) + 1
  in
  Numbering.each_op_by_rank n (fun c i o ->
      Flags.await_of o |> Option.iter (fun ((place, _), _) ->
          let f = flag place in
          if f.slot < 0 then f.slot <- push awaited place;
          Names.add awaits (Numbering.op n c i)
            { since = None; awaited = None; latest = f.landings.count - 1; spoiler = None });
      o.stores |> Option.iter (fun (name, _) ->
          receivers o |> List.iter (fun d ->
              let e = Order.completion n.table c i d in
              Names.add slots (id e) (push (flag (d, name)).landings e))));
  contents awaited |> Array.iter (fun place ->
      let f = flag place in
      let value = Flags.stored_value n.table place (hints f) in
      f.never_falls <- Loops.all_below f.landings.count (fun j -> value j <= value (j + 1)));
  for row = 0 to rows.rows - 1 do
    let store column = let x = Sections.cell rows row column in if x = no_store then None else Some x in
    let op = Sections.cell rows row 0 in
    let known = Names.find awaits op in
    let (place, _), _ = Option.get (Flags.await_of (n.table.program n.owner.%(op) (Numbering.position n op))) in
    (* The checker looks at each store up to the spoiler, and a true one is within a round. *)
    if Option.value (store 3) ~default:no_store > known.latest + (flag place).landings.count then raise Not_found;
    Names.replace awaits op
      { known with since = store 1; awaited = store 2; spoiler = store 3 }
  done;
  { awaited = slice awaited; flag; awaits; store_slot = (fun e -> Names.find slots (id e)) }

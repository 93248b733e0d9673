(* What the indexes of counters, flags, cells and FIFOs are made of. They list the operations that
   use each place, and the verified code checks that the lists are right. *)

open Machine
open Certificate

module Names = Hashtbl.Make (struct
  type t = int
  let equal = Int.equal
  let hash name = name
end)

(* A record for each place, made when it is first asked for. *)
let records table fresh =
  let names = Array.init table.clients (fun _ -> Names.create 1) in
  fun (client, name) ->
    try Names.find names.(client) name
    with Not_found ->
      let record = fresh () in
      Names.add names.(client) name record;
      record

(* An array that grows, and gives each new member its position. *)
type 'a pile = { mutable count : int; mutable all : 'a array }

let pile () = { count = 0; all = [||] }

let push pile x =
  if pile.count = Array.length pile.all then
    pile.all <- (if pile.count = 0 then [| x |] else Array.append pile.all pile.all);
  pile.all.(pile.count) <- x;
  pile.count <- pile.count + 1;
  pile.count - 1

let add pile x = ignore (push pile x)
let contents pile = Array.sub pile.all 0 pile.count
let slice { count; all } = { items = count; item = (fun j -> all.(j)) }

(* The first of [low] .. [high] - 1 that passes a test which later ones pass too, or else [high]. *)
let rec bisect low high passes =
  if low >= high then high
  else
    let middle = (low + high) / 2 in
    if passes middle then bisect low middle passes else bisect (middle + 1) high passes

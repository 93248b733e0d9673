(* What the indexes of counters, flags, cells and FIFOs are made of. They list the operations that
   use each place, and the verified code checks that the lists are right. *)

open Machine
open Certificate

module Names = Hashtbl.Make (struct
  type t = int
  let equal = Int.equal
  let hash name = name
end)

type 'a entries = End | Entry of { name : int; record : 'a; rest : 'a entries }
type 'a shelf = { mutable chains : 'a entries array; mutable entries : int }

let[@inline] chain shelf name = (name * 0x9E37_79B1) lsr 16 land (Array.length shelf.chains - 1)

let shelve shelf name record =
  shelf.chains.(chain shelf name) <- Entry { name; record; rest = shelf.chains.(chain shelf name) }

let rec reshelve shelf = function
  | End -> ()
  | Entry { name; record; rest } -> shelve shelf name record; reshelve shelf rest

let rec find shelf fresh wanted = function
  | Entry { name; record; rest } -> if name = wanted then record else find shelf fresh wanted rest
  | End ->
      let record = fresh () and old = shelf.chains in
      shelf.entries <- shelf.entries + 1;
      if shelf.entries > Array.length old then begin
        shelf.chains <- Array.make (4 * Array.length old) End;
        Array.iter (reshelve shelf) old
      end;
      shelve shelf wanted record;
      record

(* A record for each place, made when it is first asked for. Each client has its own hash table. *)
let records table fresh =
  let shelves = Array.init table.clients (fun _ -> { chains = [| End |]; entries = 0 }) in
  fun (client, name) ->
    let shelf = shelves.(client) in
    find shelf fresh name shelf.chains.(chain shelf name)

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

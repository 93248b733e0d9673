(* Trusted: the dictionaries of Dict.v as hash tables. Each function gives Coq's answer or raises.

   [put] changes the table, and returns the one handle on it that is still good. A key whose value
   is the default takes no memory. *)

exception Outdated

type 'a chain = End | Link of { x : int; y : int; z : int; mutable value : 'a; mutable rest : 'a chain }
type 'a table = { default : 'a; mutable chains : 'a chain array; mutable keys : int; mutable puts : int }
type 'a t = { table : 'a table; after : int (* so many puts *) }

let empty default = { table = { default; chains = Array.make 16 End; keys = 0; puts = 0 }; after = 0 }
let[@inline] current { table; after } = if after = table.puts then table else raise Outdated

let[@inline] slot table x y z =
  let odd = 0x1E37_79B9_7F4A_7C15 in
  ((((((x * odd) + y) * odd) + z) * odd) lsr 32) land (Array.length table.chains - 1)

let rec find x y z = function
  | Link link when link.x <> x || link.y <> y || link.z <> z -> find x y z link.rest
  | found -> found

let get handle x y z =
  let table = current handle in
  match find x y z table.chains.(slot table x y z) with Link link -> link.value | End -> table.default

let rec iter_chain f = function
  | Link { x; y; z; value; rest } -> f x y z value; iter_chain f rest
  | End -> ()

let insert table x y z value =
  let at = slot table x y z in
  table.chains.(at) <- Link { x; y; z; value; rest = table.chains.(at) }

let grow table =
  let old = table.chains in
  table.chains <- Array.make (2 * Array.length old) End;
  Array.iter (iter_chain (insert table)) old

let rec without unwanted = function
  | Link link as chain ->
      if chain == unwanted then link.rest else (link.rest <- without unwanted link.rest; chain)
  | End -> End

let put handle x y z value =
  let table = current handle in
  let at = slot table x y z in
  (match find x y z table.chains.(at) with
  | End when value == table.default -> ()
  | End ->
      insert table x y z value;
      table.keys <- table.keys + 1;
      if table.keys > Array.length table.chains then grow table
  | Link _ as found when value == table.default ->
      table.chains.(at) <- without found table.chains.(at);
      table.keys <- table.keys - 1
  | Link link -> if link.value != value then link.value <- value);
  table.puts <- table.puts + 1;
  { table; after = table.puts }

(* Not for the extracted code: every key that has been given a value of its own. *)
let iter f handle = Array.iter (iter_chain f) (current handle).chains

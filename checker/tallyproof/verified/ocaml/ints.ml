(* Arrays of 32-bit numbers: half the size of OCaml's, and nothing for its collector to look at. *)

open Bigarray

type t = (int32, int32_elt, c_layout) Array1.t

let[@inline] ( .%() ) (a : t) i = Int32.to_int a.{i}
let[@inline] ( .%()<- ) (a : t) i x = a.{i} <- Int32.of_int x
let length (a : t) = Array1.dim a

let filled count x : t =
  let a = Array1.create int32 c_layout count in
  Array1.fill a (Int32.of_int x);
  a

let zeros count = filled count 0

let tabulate count value =
  let a = zeros count in
  for i = 0 to count - 1 do a.%(i) <- value i done;
  a

(* A stable counting sort of [entries] by their [keys], which are below [bound]: where each key
   begins, and the order. *)
let sort_by bound keys entries =
  let first = zeros (bound + 2) and sorted = zeros (length entries) in
  for j = 0 to length keys - 1 do let k = keys.%(j) + 2 in first.%(k) <- first.%(k) + 1 done;
  for k = 2 to bound do first.%(k) <- first.%(k) + first.%(k - 1) done;
  for j = 0 to length entries - 1 do
    let k = keys.%(entries.%(j)) + 1 in
    sorted.%(first.%(k)) <- entries.%(j);
    first.%(k) <- first.%(k) + 1
  done;
  (first, sorted)

(* The first of [low] .. [high] - 1 at which a rising array reaches [x], or else [high]. *)
let rec first_at_least a x low high =
  if low >= high then high
  else
    let middle = (low + high) lsr 1 in
    if a.%(middle) < x then first_at_least a x (middle + 1) high else first_at_least a x low middle

(* Trusted: Coq's unbounded integers as OCaml's. Each function gives Coq's answer or raises. *)

exception Overflow

let[@inline] add a b =
  let sum = a + b in
  if (a lxor sum) land (b lxor sum) < 0 then raise Overflow else sum

let[@inline] sub a b =
  let difference = a - b in
  if (a lxor b) land (a lxor difference) < 0 then raise Overflow else difference

let wide_mul a b =
  let product = a * b in
  if a = min_int || b = min_int || (a <> 0 && product / a <> b) then raise Overflow else product

(* Two factors below 2^30 in magnitude cannot overflow 63 bits. *)
let[@inline] mul a b =
  if ((a + 0x4000_0000) lor (b + 0x4000_0000)) lsr 31 = 0 then a * b else wide_mul a b

(* Coq rounds down, and has a / 0 = 0 and a mod 0 = a. *)
let wide_div a b =
  if b = 0 then 0
  else if b = -1 then sub 0 a
  else
    let quotient = a / b in
    if a lxor b < 0 && quotient * b <> a then quotient - 1 else quotient

let[@inline] div a b = if 0 <= a && a < b then 0 else wide_div a b
let[@inline] modulo a b = if 0 <= a && a < b then a else sub a (mul (wide_div a b) b)
let[@inline] double a = add a a
let[@inline] double_plus_one a = add (double a) 1
let[@inline] eqb (a : int) b = a = b
let[@inline] leb (a : int) b = a <= b
let[@inline] ltb (a : int) b = a < b
let[@inline] min (a : int) b = if a <= b then a else b
let[@inline] max (a : int) b = if a <= b then b else a
let () = assert (Sys.int_size = 63)

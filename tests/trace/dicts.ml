(* In_place beside OCaml's own tables, through growth, collisions and removals. *)

let () =
  Random.init 0;
  let model = Hashtbl.create 16 and dict = ref (In_place.empty 0) in
  let some () = [| 0; 1; -1; max_int; min_int; Random.int 20; Random.int 20 |].(Random.int 7) in
  let outdated use = match use () with () -> false | exception In_place.Outdated -> true in
  for _ = 1 to 100_000 do
    let x, y, z = (some (), some (), some ()) and value = Random.int 3 and old = !dict in
    assert (In_place.get old x y z = Option.value (Hashtbl.find_opt model (x, y, z)) ~default:0);
    dict := In_place.put old x y z value;
    if value = 0 then Hashtbl.remove model (x, y, z) else Hashtbl.replace model (x, y, z) value;
    assert (outdated (fun () -> ignore (In_place.get old x y z)));
    assert (outdated (fun () -> ignore (In_place.put old x y z 1)))
  done;
  !dict |> In_place.iter (fun x y z value ->
      assert (Hashtbl.find model (x, y, z) = value);
      Hashtbl.remove model (x, y, z));
  assert (Hashtbl.length model = 0);
  print_endline "agreed"

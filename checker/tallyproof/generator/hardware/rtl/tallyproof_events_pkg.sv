// Events as a testbench sees them, and the clients' names for reading and writing traces.
package tallyproof_events_pkg;
  typedef enum logic [3:0] {
    @ACTIONS@
  } action_t;

  // As in a trace, but a client is its row in `clients_table`.
  typedef struct packed {
    action_t action;
    int      client;
    longint  step;
    int      op;
    int      to;       // of a fetch, land, enqueue or pop
    longint  count;
    longint  address;  // of a land: where the payload was written, or -1 if not observed
    int      counter;  // of a land: the number of the counter that rose, or -1 likewise
  } event_t;

  string client_names[$];  // as JSON strings

  function automatic bit travels(input action_t action);
    return action inside {FETCH, LAND, ENQUEUE, POP};
  endfunction

  function automatic string action_name(input action_t action);
    string name = action.name();
    return name.tolower();
  endfunction

  task automatic load_client_names(input string folder);
    string line;
    int file;
    file = $fopen({folder, "/client_names.txt"}, "r");
    if (file == 0) $fatal(1, "tallyproof: no tables in %s; give +tallyproof_tables=FOLDER", folder);
    client_names.delete();
    while ($fgets(line, file) != 0)
      if (line.getc(0) == "\"") client_names.push_back(line.substr(0, line.len() - 2));
    $fclose(file);
  endtask

  // One line of a trace.
  function automatic string event_json(input event_t e);
    string text = $sformatf("{\"event\":\"%s\",\"client\":%s,\"step\":%0d,\"op\":%0d",
                            action_name(e.action), client_names[e.client], e.step, e.op);
    if (travels(e.action)) text = {text, ",\"to\":", client_names[e.to]};
    if (e.count != 1) text = {text, $sformatf(",\"count\":%0d", e.count)};
    return {text, "}"};
  endfunction
endpackage

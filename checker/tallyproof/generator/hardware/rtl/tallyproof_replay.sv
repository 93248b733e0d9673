// A testbench that plays +replay=TRACE to the monitor, one event a clock. It prints PASS or FAIL.
// It reads traces as the generated C writes them; `tallyproof validate` is the strict reader.
module tallyproof_replay;
  import tallyproof_tables_pkg::*;
  import tallyproof_events_pkg::*;

  logic clk = 0, valid = 0, fired;
  event_t seen;
  int client_rows[string];
  string fields[string];

  tallyproof_monitor monitor (.*);

  // Fill `fields` from one flat JSON object. Strings keep their quotes.
  function automatic void split(input string line);
    string key = "", token;
    int start = -1, stop = 0;
    bit quoted = 0;
    fields.delete();
    for (int i = 0; i < line.len(); i++) begin
      byte c = line.getc(i);
      if (quoted || !(c inside {"{", "}", ":", ",", " ", "\t", 8'd13, "\n"})) begin
        if (start < 0) start = i;
        if (c == "\\") i++;
        else if (c == "\"") quoted = !quoted;
        stop = i;
      end else if (start >= 0 && c inside {":", ",", "}"}) begin
        token = line.substr(start, stop);
        if (c == ":") key = token.substr(1, token.len() - 2);
        else fields[key] = token;
        start = -1;
      end else if (c == "{") start = -1;
    end
  endfunction

  function automatic longint number(input string key, input longint otherwise);
    longint value = otherwise;
    if (fields.exists(key) != 0) if ($sscanf(fields[key], "%d", value) != 1) value = -1;
    return value;
  endfunction

  function automatic int client(input string key);
    if (fields.exists(key) != 0) if (client_rows.exists(fields[key]) != 0)
      return client_rows[fields[key]];
    return -1;
  endfunction

  // Set `seen` from `fields`; an unknown action gives an event that names no client.
  function automatic void decode();
    seen = '1;
    for (int i = 0; i <= int'(seen.action.last()); i++)
      if (fields["event"] == {"\"", action_name(action_t'(i)), "\""}) begin
        seen.action = action_t'(i);
        seen.client = client("client");
      end
    seen.step = number("step", -1);
    seen.op = int'(number("op", -1));
    seen.to = client("to");
    seen.count = number("count", 1);
  endfunction

  initial begin
    string path, line, cause;
    static int file = 0, lines = 0, events = 0;
    if ($value$plusargs("replay=%s", path)) file = $fopen(path, "r");
    if (file == 0) $fatal(1, "give +replay=TRACE, a file that can be read");
    #1 cause = "";
    foreach (client_names[i]) client_rows[client_names[i]] = i;
    while (cause == "" && !$feof(file)) begin
      line = "";
      if ($fgets(line, file) != 0) lines++;
      split(line);
      if (fields["event"] == "\"start\"") begin
        if (fields.exists("digest") != 0)
          if (fields["digest"] != $sformatf("\"%h\"", DIGEST)) cause = "it is another table's trace";
      end else if (fields["event"] == "\"end\"") begin
        if (number("in_flight", -1) != monitor.in_flight) cause = "packets are unaccounted for";
      end else if (line.len() > 2) begin
        decode();
        events++;
        valid = 1;
        #1 clk = 1;
        #1 clk = 0;
      end
      if (fired) cause = monitor.cause;
    end
    if (events == 0 && cause == "") cause = "the trace has no events";
    if (cause != "") $fatal(1, "FAIL: line %0d: %s", lines, cause);
    else $display("PASS: %0d events", events);
    $finish;
  end
endmodule

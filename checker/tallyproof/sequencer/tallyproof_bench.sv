// Runs a machine's images on `tallyproof_node`s, and writes the trace. `tallyproof simulate` starts
// it in the images' folder, with +machine=FILE +trace=FILE +steps=N +seed=N.
//
// The network keeps only the order that lanes and fences promise, and refuses packets at random.
// So that rare orders occur, some clients and packets are slow: they are parked until nothing else
// can move, and then the least slow goes on. With an even seed, no packet is slow.
/* verilator lint_off WIDTH */
module tallyproof_bench
  import tallyproof_images_pkg::*;
#(
    parameter int NODES = 8  // at least the torus's
);
  localparam int TAG = 128, LOAD = 512, CLIENTS = CLIENTS_DEPTH;
  localparam int ROWS = CLIENTS | STEPS_DEPTH | LISTING_DEPTH | PROGRAM_DEPTH | ARGUMENTS_DEPTH |
      OPERANDS_DEPTH | COUNTERS_DEPTH | FLAGS_DEPTH | MULTICAST_DEPTH | DELIVERIES_DEPTH;  // or more
  localparam int CROWD = 64;  // copies in the network, from which on it refuses most packets
  localparam int LONGEST = 4096;  // cycles after which one that is parked goes on anyway
  localparam int PATIENCE = 200_000;  // cycles in which no client moves that has steps to do
  localparam longint PARKED = 64'd1 << 60, NEVER = 64'd1 << 61;  // as times

  // A client is its node's rank × CLIENTS + its row.
  typedef struct packed {int client, step, op, to;} tag_t;
  typedef struct packed {
    program_t  word;
    operands_t more;  // `fetches` until it has fetched
    longint    value;
    int        copy;  // of a multicast: which of its node's
    tag_t      tag;
  } packet_t;

  logic clk = 0, run = 0, jams;
  logic [9:0] load = 0;
  logic [23:0] load_row;
  logic [LOAD-1:0] load_word[NODES];
  logic [CLIENTS-1:0] hold[NODES], quiet[NODES], full[NODES];
  logic [CLIENTS_BITS-1:0] client[NODES];
  logic [31:0] step[NODES];
  logic [LISTING_BITS-1:0] op[NODES];
  program_t word[NODES];
  operands_t more[NODES];
  logic [63:0] value[NODES];
  logic [COUNT_BITS-1:0] chosen[NODES];
  logic completes[NODES], chooses[NODES], pops[NODES], offers[NODES], accepted[NODES];
  logic finishes[NODES], arrives[NODES], jammed[NODES];
  tag_t popped[NODES];
  packet_t in[NODES];
  logic [MULTICAST_BITS-1:0] pattern;
  logic [DELIVERIES_BITS-1:0] copy;
  multicast_t entry[NODES];
  deliveries_t delivery[NODES];
  int unsigned dice[NODES];

  for (genvar n = 0; n < NODES; n++) begin : nodes
    assign chosen[n] = dice[n][0] ? word[n].count : dice[n][31:1] % (word[n].count + 64'd1);
    tallyproof_node #(.TAG(TAG), .LOAD(LOAD)) node (
        .clk, .run, .jams, .load, .load_row, .load_word(load_word[n]), .hold(hold[n]),
        .client(client[n]), .step(step[n]), .op(op[n]), .word(word[n]), .more(more[n]),
        .value(value[n]), .completes(completes[n]), .chooses(chooses[n]), .chosen(chosen[n]),
        .finishes(finishes[n]), .pops(pops[n]), .popped_address(), .popped_tag(popped[n]),
        .argument_row(word[n].arguments), .argument(),
        .offers(offers[n]), .accepted(accepted[n]), .quiet(quiet[n]), .arrives(arrives[n]),
        .in_word(in[n].word), .in_more(in[n].more),
        .in_value(in[n].value), .in_copy(DELIVERIES_BITS'(in[n].copy)), .in_tag(in[n].tag),
        .in_client(), .in_address(), .full(full[n]), .jammed(jammed[n]), .pattern, .copy,
        .entry(entry[n]), .delivery(delivery[n]));
  end

  packet_t network[$];  // in the order of issue
  longint due[$];  // by copy: when it may move
  longint now, unparked, wakes[NODES*CLIENTS];
  int slowness[NODES*CLIENTS], packets_slowness[NODES*CLIENTS], in_flight[NODES*CLIENTS];
  int shape[$], clients_of[NODES], size, trace, goal, unfinished, since_progress;
  int idle;  // cycles since the last event
  bit slow_packets, stuck;
  bit finished[NODES*CLIENTS];
  string names[NODES*CLIENTS];  // as JSON strings
  string kinds[12] = '{"send", "post", "wait", "read", "write", "clear", "reset", "drain",
                       "compute", "store", "await", "quiet"};
  longint unsigned seed;

  function automatic int unsigned random();  // SplitMix64, so that every simulator runs alike
    longint unsigned z;
    seed += 64'h9e37_79b9_7f4a_7c15;
    z = (seed ^ seed >> 30) * 64'hbf58_476d_1ce4_e5b9;
    z = (z ^ z >> 27) * 64'h94d0_49bb_1331_11eb;
    return (z ^ z >> 31) >> 32;
  endfunction

  function automatic int some_slowness();
    if (random() % 4 != 0) return 0;
    return 1 + random() % 65536;
  endfunction

  function automatic longint later(input int by);
    return (by == 0 ? now : PARKED + by) + random() % 8;
  endfunction

  // The node at an offset. A port is the offset of one hop.
  function automatic int moved(input int rank, input longint offset, input int port = -1);
    int stride = size, found = 0;
    for (int d = 0; d < shape.size(); d++) begin
      int hops = offset % (64'd1 << $clog2(shape[d]));
      if (port == 2 * d) hops = 1;
      if (port == 2 * d + 1) hops = shape[d] - 1;
      stride /= shape[d];
      found += (rank / stride + hops) % shape[d] * stride;
      offset >>= $clog2(shape[d]);
    end
    return found;
  endfunction

  function automatic void log(input string action, input tag_t tag, input longint count = 1);
    $fwrite(trace, "{\"event\":\"%s\",\"client\":%s,\"step\":%0d,\"op\":%0d", action,
            names[tag.client], tag.step, tag.op);
    if (tag.to >= 0) $fwrite(trace, ",\"to\":%s", names[tag.to]);
    if (count != 1) $fwrite(trace, ",\"count\":%0d", count);
    $fwrite(trace, "}\n");
    idle = 0;
  endfunction

  // The network.

  // The node at which its payload starts.
  function automatic int origin(input packet_t p);
    return moved(p.tag.client / CLIENTS, p.more.fetches ? p.more.from_node : 0);
  endfunction

  function automatic bit may_arrive(input int i);
    packet_t p = network[i];
    if (p.word.kind == KIND_POST && full[p.tag.to/CLIENTS][p.tag.to%CLIENTS]) return 0;
    for (int k = 0; k < i && (p.word.ordered || p.word.fence); k++) begin
      packet_t q = network[k];
      if (q.tag.client == p.tag.client && q.tag.to == p.tag.to && (p.word.fence || q.word.ordered))
        return 0;
    end
    return 1;
  endfunction

  // At most one copy for each node, and one message in all, as that may jam the network.
  function automatic void deliver();
    int chosen_ones[$];
    bit has_message = 0;
    chosen_ones.delete();  // a local queue outlives the call in Verilator 5.006
    for (int i = 0; i < due.size(); i++)
      if (due[i] <= now) begin
        packet_t p = network[i];
        int n = p.more.fetches ? origin(p) : p.tag.to / CLIENTS;
        bit is_message = p.word.kind == KIND_POST;
        if (!arrives[n] && !(is_message && has_message))
          if (p.more.fetches || may_arrive(i)) begin
            has_message |= is_message;
            {arrives[n], in[n]} = {1'b1, p};
            if (!p.more.fetches) chosen_ones.push_front(i);
            else begin
              p.more.fetches = 0;
              network[i] = p;
              due[i] = later(packets_slowness[p.tag.client]);
            end
          end
      end
    foreach (chosen_ones[k]) begin
      network.delete(chosen_ones[k]);
      due.delete(chosen_ones[k]);
    end
  endfunction

  function automatic void launch(input packet_t p, input int rank, input int row);
    p.tag.to = rank * CLIENTS + row;
    network.push_back(p);
    due.push_back(later(packets_slowness[p.tag.client]));
    in_flight[p.tag.client]++;
  endfunction

  // Each node on a multicast's way says where it goes on.
  task automatic route(input packet_t sent);
    packet_t p = sent;
    int reached[$];
    reached.delete();
    if (p.word.multicast) reached.push_back(origin(p));
    else launch(p, moved(p.tag.client / CLIENTS, p.word.node), p.word.client);
    for (int i = 0; i < reached.size(); i++) begin
      int n = reached[i];
      pattern = p.word.node;
      if (i >= size) $fatal(1, "pattern %0d reaches a node twice", pattern);
      for (int k = 0; k == 0 || k < entry[n].copies; k++) begin
        copy = k;
        p.copy = k;
        #1 if (k < entry[n].copies) launch(p, n, delivery[n].client);
      end
      for (int port = 0; port < PORTS_BITS; port++)
        if (entry[n].ports >> port & 1) reached.push_back(moved(n, 0, port));
    end
  endtask

  // One cycle.

  // Not part of the process with delays: Verilator 5.006 would miss its writes to arrays.
  always @(negedge clk) if (run) drive();

  function automatic void drive();
    bit jam = 0;
    for (int n = 0; n < size; n++) jam |= jammed[n];
    for (int n = 0; n < size; n++) begin
      dice[n] = random();
      arrives[n] = 0;
      accepted[n] = !jam && (idle > 0 || random() % 16 < (due.size() < CROWD ? 12 : 1));
      for (int c = 0; c < clients_of[n]; c++) begin
        hold[n][c] = wakes[n*CLIENTS+c] > now;
        quiet[n][c] = in_flight[n*CLIENTS+c] == 0;
      end
    end
    if (!jam) deliver();
  endfunction

  packet_t injected[$];
  int last_step[NODES*CLIENTS];
  bit begins[NODES*CLIENTS];  // its next event is the first of an operation

  function automatic void observe_client(input int n);
    int c = n * CLIENTS + client[n];
    tag_t tag = {c, step[n], int'(op[n]), -32'sd1};
    if (!finished[c] && tag.step >= goal) begin
      finished[c] = 1;
      unfinished--;
    end
    if (tag.step != last_step[c]) begin  // a step may be empty, and so have no event
      idle = 0;
      last_step[c] = tag.step;
      slowness[c] = some_slowness();
    end
    if (!(completes[n] || chooses[n] || pops[n] || (offers[n] && accepted[n]))) return;
    if (pops[n]) log("pop", popped[n]);
    else if (chooses[n]) log("choose", tag, chosen[n]);
    else if (completes[n]) log(kinds[word[n].kind], tag);
    else begin
      log("inject", tag);
      injected.push_back({word[n], more[n], value[n], 32'd0, tag});
    end
    if (!finished[c]) since_progress = 0;
    if (begins[c] && slow_packets) packets_slowness[c] = some_slowness();
    begins[c] = finishes[n];
    if (finishes[n] || random() % 16 == 0) wakes[c] = later(slowness[c]);
  endfunction

  function automatic void observe_arrival(input packet_t p);
    if (p.more.fetches) log("fetch", p.tag);
    else if (p.word.kind == KIND_POST) log("enqueue", p.tag);
    else log("land", p.tag);
    if (!p.more.fetches) in_flight[p.tag.client]--;
  endfunction

  // Let the least slow go on. Gives 0 if none is parked.
  function automatic bit unpark();
    longint least = NEVER;
    foreach (wakes[c]) if (wakes[c] >= PARKED && wakes[c] < least) least = wakes[c];
    foreach (due[i]) if (due[i] >= PARKED && due[i] < least) least = due[i];
    foreach (wakes[c]) if (wakes[c] == least) wakes[c] = now;
    foreach (due[i]) if (due[i] == least) due[i] = now;
    {idle, unparked} = {32'd0, now};
    return least != NEVER;
  endfunction

  // The machine's file has numbers, and then a line for each client's name.

  int machine;
  logic [LOAD-1:0] file_words[ROWS], image[NODES][ROWS];

  function automatic int number();
    int read;
    if ($fscanf(machine, "%d ", read) != 1) $fatal(1, "give +machine=FILE, from `simulate`");
    return read;
  endfunction

  task automatic load_memory(input int which, input string name, input int rows);
    for (int n = 0; n < size; n++) begin
      for (int row = 0; row < rows; row++) file_words[row] = 0;
      $readmemh($sformatf("%s_%0d.hex", name, number()), file_words);
      for (int row = 0; row < rows; row++) image[n][row] = file_words[row];
    end
    load = 1 << which;
    for (int row = 0; row < rows; row++) begin
      load_row = row;
      for (int n = 0; n < NODES; n++) load_word[n] = n < size ? image[n][row] : 0;
      clk = 0;
      #1 clk = 1;
      #1;
    end
    load = 0;
  endtask

  initial begin
    string path, line;
    int format, round_of_turns;
    if ($value$plusargs("machine=%s", path)) machine = $fopen(path, "r");
    if ($value$plusargs("trace=%s", path)) trace = $fopen(path, "w");
    if (trace == 0) $fatal(1, "give +trace=FILE, which can be written");
    if (!$value$plusargs("steps=%d", goal)) goal = 16;
    if (!$value$plusargs("seed=%d", seed)) seed = 1;
    slow_packets = seed[0];
    for (int n = 0; n < NODES; n++) {arrives[n], accepted[n], hold[n], quiet[n], in[n]} = 0;
    format = number();
    jams = number();
    unfinished = number();
    round_of_turns = number();
    size = 1;
    for (int d = number(); d > 0; d--) shape.push_back(number());
    foreach (shape[d]) size *= shape[d];
    load_memory(0, "clients", CLIENTS_DEPTH);
    load_memory(1, "steps", STEPS_DEPTH);
    load_memory(2, "listing", LISTING_DEPTH);
    load_memory(3, "program", PROGRAM_DEPTH);
    load_memory(4, "arguments", ARGUMENTS_DEPTH);
    load_memory(5, "operands", OPERANDS_DEPTH);
    load_memory(6, "counters", COUNTERS_DEPTH);
    load_memory(7, "flags", FLAGS_DEPTH);
    load_memory(8, "multicast", MULTICAST_DEPTH);
    load_memory(9, "deliveries", DELIVERIES_DEPTH);
    for (int n = 0; n < size; n++) clients_of[n] = number();
    for (int n = 0; n < size; n++)
      for (int c = 0; c < clients_of[n]; c++)
        if ($fgets(line, machine) != 0) names[n*CLIENTS+c] = line.substr(0, line.len() - 2);

    $fwrite(trace, "{\"event\":\"start\",\"format\":%0d}\n", format);
    foreach (last_step[c]) last_step[c] = -1;
    run = 1;
    while (unfinished > 0 && since_progress < PATIENCE && !stuck) begin
      clk = 0;
      #1 idle++;
      since_progress++;
      for (int n = 0; n < size; n++) observe_client(n);
      for (int messages = 0; messages < 2; messages++)
        for (int n = 0; n < size; n++)
          if (arrives[n] && (in[n].word.kind == KIND_POST) == messages) observe_arrival(in[n]);
      clk = 1;
      #1 while (injected.size() != 0) route(injected.pop_front());
      now++;
      if (idle > 2 * round_of_turns + 10) stuck = !unpark();  // past any short delay
      else if (now > unparked + LONGEST) void'(unpark());
    end
    $fwrite(trace, "{\"event\":\"end\",\"in_flight\":%0d}\n", due.size());
    $fclose(trace);
    if (unfinished == 0) $display("bench: finished");
    else if (stuck) $display("bench: stuck");
    else $display("bench: gave up");
    $finish;
  end
endmodule

// Follows a design's events through the exported tables, and fires at the first that the abstract
// machine forbids or that is a violation. For simulation only.
//
// Drive one event a clock, or call `observe` for each of several, in the order that they happened.
// +tallyproof_tables=FOLDER names the images; +tallyproof_trace=FILE also writes a trace.
/* verilator lint_off WIDTH */
/* verilator lint_off BLKSEQ */
module tallyproof_monitor
  import tallyproof_tables_pkg::*;
  import tallyproof_events_pkg::*;
(
    input  logic   clk,
    input  logic   valid,
    input  event_t seen,
    output logic   fired
);
  localparam longint NEVER = 64'sh8000_0000_0000_0000;
  // Powers of two: Verilator 5.006 cannot check the bounds of an array of queues or maps.
  localparam int CLIENTS = 1 << $clog2(CLIENTS_ROWS + 2), BUFFERS = 1 << $clog2(BUFFERS_ROWS + 2);
  localparam int COUNTERS = 1 << $clog2(COUNTERS_ROWS + 2);

  // The copies that one instance of an operation sends to one client, as `flight_of` names them.
  typedef string flight_t;
  // Labels are doubled: in step t a write has 2t + shift, where a clear's shift is 1 - 2 * lag.
  typedef struct packed {
    int client, phase, op;
    longint shift;
  } writer_t;

  string  cause;  // why it fired
  longint in_flight;
  int     trace, jammed_by;

  longint at_step[CLIENTS], left[CLIENTS];  // `left` is -1 until a post has chosen
  int     at_op[CLIENTS];
  flight_t fifo[CLIENTS][$];

  longint unfetched[flight_t], ready[flight_t];
  longint ticket[flight_t];  // an ordered flight's place in its lane
  longint lane_issued[bit [63:0]], lane_served[bit [63:0]];  // by {client, to}

  longint  latest[BUFFERS], latest_plain[BUFFERS];
  longint  underway[BUFFERS][longint];  // issued but not landed, by step
  longint  unchecked[BUFFERS];  // no earlier step has anything underway
  writer_t writers[BUFFERS][$];
  int      waiters[COUNTERS][$];
  longint  backlog[COUNTERS][int];  // by waiting client

  function automatic void fire(input string why);
    if (!fired) cause = why;
    fired = 1;
  endfunction

  function automatic flight_t flight_of(input event_t e, input int to);
    return $sformatf("%0d %0d %0d %0d", e.client, e.step, e.op, to);
  endfunction

  function automatic steps_row_t step_of(input int client, input longint step);
    return steps_table[clients_table[client].first_step+step%PERIOD];
  endfunction

  function automatic ops_row_t op_of(input int client, input longint step, input int op);
    steps_row_t row = step_of(client, step);
    return ops_table[listing_table[row.first+op].op];
  endfunction

  function automatic void enter(input int client, input int op);
    steps_row_t row = step_of(client, at_step[client]);
    ops_row_t next;
    at_op[client] = op;
    while (at_op[client] == row.length) begin
      at_step[client] += 1;
      at_op[client] = 0;
      row = step_of(client, at_step[client]);
    end
    next = op_of(client, at_step[client], at_op[client]);
    left[client] = next.kind == KIND_SEND ? longint'(next.count) : -64'sd1;
  endfunction

  // Buffers and counters.

  function automatic void read_buffer(input int buffer, input longint step);
    if (step >= 0) begin
      while (unchecked[buffer] <= step) begin
        if (underway[buffer].exists(unchecked[buffer]) != 0) fire("premature-read");
        unchecked[buffer] += 1;
      end
      for (int i = 0; i < writers[buffer].size(); i++) begin
        writer_t w = writers[buffer][i];
        longint t = at_step[w.client] + (w.op < at_op[w.client] ? 1 : 0);
        t += (w.phase - t % PERIOD + PERIOD) % PERIOD;
        if (2 * t + w.shift <= 2 * step) fire("premature-read");
      end
    end
    if (latest[buffer] > 2 * step) fire("overwrite");
  endfunction

  function automatic void write_buffer(input int buffer, input longint label, input bit plain);
    if ((plain ? latest[buffer] : latest_plain[buffer]) > label) fire("stale-write");
    if (label > latest[buffer]) latest[buffer] = label;
    if (plain) latest_plain[buffer] = label;
  endfunction

  function automatic void note_underway(input int buffer, input longint step, input longint change);
    if (underway[buffer].exists(step) == 0) underway[buffer][step] = 0;
    underway[buffer][step] += change;
    if (underway[buffer][step] == 0) underway[buffer].delete(step);
  endfunction

  function automatic void add_counts(input int counter, input longint count);
    for (int i = 0; i < waiters[counter].size(); i++) begin
      int waiter = waiters[counter][i];
      backlog[counter][waiter] += count;
      if (COUNTER_BITS < 64 && backlog[counter][waiter] >> COUNTER_BITS != 0)
        fire("counter-overflow");
    end
  endfunction

  // What clients do.

  function automatic void inject(input event_t e, input ops_row_t op);
    if (jammed_by >= 0) fire("the network is jammed");
    if (e.count > left[e.client]) fire("it has fewer to inject");
    left[e.client] -= e.count;
    for (int i = 0; i < op.targets; i++) begin
      targets_row_t target = targets_table[op.first_target+i];
      bit [63:0] lane = {e.client, int'(target.client)};
      flight_t flight = flight_of(e, target.client);
      if (op.ordered != 0 && lane_issued.exists(lane) == 0) begin
        lane_issued[lane] = 0;
        lane_served[lane] = 0;
      end
      if (ready.exists(flight) == 0) begin
        ready[flight] = 0;
        unfetched[flight] = 0;
        if (op.ordered != 0) ticket[flight] = lane_issued[lane];
      end
      if (op.ordered != 0) lane_issued[lane] += e.count;
      if (op.buffer >= 0) unfetched[flight] += e.count;
      else ready[flight] += e.count;
      if (target.buffer >= 0) note_underway(target.buffer, e.step, e.count);
      in_flight += e.count;
    end
  endfunction

  function automatic bit suits(input action_t action, input int kind);
    unique case (action)
      INJECT: return kind == KIND_SEND || kind == KIND_POST;
      FETCH, LAND: return kind == KIND_SEND;
      CHOOSE, ENQUEUE, POP: return kind == KIND_POST;
      WAIT: return kind == KIND_WAIT;
      READ: return kind == KIND_READ;
      WRITE: return kind == KIND_WRITE;
      CLEAR: return kind == KIND_CLEAR;
      RESET: return kind == KIND_RESET;
      DRAIN: return kind == KIND_DRAIN;
      STORE, AWAIT, QUIET: return 0;
      COMPUTE: return kind == KIND_COMPUTE;
    endcase
  endfunction

  function automatic void act(input event_t e, input ops_row_t op);
    targets_row_t target;
    unique case (e.action)
      INJECT: inject(e, op);
      CHOOSE: begin
        if (left[e.client] >= 0 || e.count > op.count) fire("the post cannot choose that");
        left[e.client] = e.count;
      end
      WAIT: begin
        if (backlog[op.counter][e.client] < op.count) fire("too few counts have arrived");
        backlog[op.counter][e.client] -= op.count;
      end
      READ, CLEAR: begin
        read_buffer(op.buffer, e.step - op.lag);
        if (e.action == CLEAR) write_buffer(op.buffer, 2 * (e.step - op.lag) + 1, 1);
      end
      WRITE: begin
        target = targets_table[op.first_target];
        write_buffer(target.buffer, 2 * e.step, op.accumulate == 0);
      end
      RESET: if (backlog[op.counter][e.client] != 0) fire("lost-count");
      DRAIN: if (fifo[e.client].size() != 0) fire("the FIFO is not empty");
      COMPUTE, STORE, AWAIT, QUIET: ;
      FETCH, LAND, ENQUEUE, POP: ;  // `travel` has these
    endcase
    if (left[e.client] <= 0) enter(e.client, e.op + 1);
  endfunction

  // What the network does.

  function automatic void arrive(input event_t e, input flight_t flight, input bit ordered);
    bit [63:0] lane = {e.client, e.to};
    if (e.count > ready[flight]) fire("no such packet is ready");
    if (ordered) begin
      if (ticket[flight] != lane_served[lane]) fire("it overtakes an ordered packet");
      ticket[flight] += e.count;
      lane_served[lane] += e.count;
    end
    ready[flight] -= e.count;
    in_flight -= e.count;
    if (ready[flight] == 0 && unfetched[flight] == 0) begin
      ready.delete(flight);
      unfetched.delete(flight);
      ticket.delete(flight);
    end
  endfunction

  function automatic void land(input event_t e, input ops_row_t op, input targets_row_t target);
    longint offset = e.address - target.address;
    longint last = (op.count - e.count) * op.bytes;
    if (e.address >= 0 && (target.buffer < 0 || offset < 0 || offset > last))
      fire("the payload is outside its slot");
    if (e.counter >= 0 && (target.counter < 0 || e.counter != counters_table[target.counter].number))
      fire("the wrong counter rose");
    if (target.buffer >= 0) begin
      note_underway(target.buffer, e.step, -e.count);
      write_buffer(target.buffer, 2 * e.step, op.accumulate == 0);
    end
    if (target.counter >= 0) add_counts(target.counter, e.count);
  endfunction

  function automatic void enqueue(input event_t e, input flight_t flight);
    longint excess = fifo[e.to].size() + e.count - clients_table[e.to].fifo;
    if (excess > NETWORK_JAMS) fire("the FIFO is full");
    if (excess > 0) jammed_by = e.to;
    for (longint i = 0; i < e.count && !fired; i++) fifo[e.to].push_back(flight);
  endfunction

  function automatic void pop(input event_t e, input flight_t flight, input int buffer);
    ops_row_t current = op_of(e.to, at_step[e.to], at_op[e.to]);
    if (clients_table[e.to].first_step < 0 || current.polls == 0) fire("its owner is not polling");
    for (longint i = 0; i < e.count && !fired; i++) begin
      flight_t oldest = "";
      if (fifo[e.to].size() != 0) oldest = fifo[e.to].pop_front();
      if (oldest != flight) fire("that message is not the oldest in the FIFO");
    end
    if (jammed_by == e.to) jammed_by = -1;
    note_underway(buffer, e.step, -e.count);
    write_buffer(buffer, 2 * e.step, 0);
  endfunction

  function automatic void travel(input event_t e, input ops_row_t op);
    flight_t flight = flight_of(e, e.to);
    targets_row_t target = '1;
    for (int i = 0; i < op.targets; i++)
      if (targets_table[op.first_target+i].client == e.to)
        target = targets_table[op.first_target+i];
    if (target.client < 0) fire("that is not one of its destinations");
    else if (e.action == POP) pop(e, flight, target.buffer);
    else if (jammed_by >= 0) fire("the network is jammed");
    else if (ready.exists(flight) == 0) fire("no such packet is in flight");
    else if (e.action == FETCH) begin
      if (e.count > unfetched[flight]) fire("no such packet has a payload to fetch");
      unfetched[flight] -= e.count;
      ready[flight] += e.count;
      read_buffer(op.buffer, e.step - op.lag);
      if (op.counter >= 0) add_counts(op.counter, e.count);
    end else begin
      arrive(e, flight, op.ordered != 0);
      if (e.action == LAND) land(e, op, target);
      else enqueue(e, flight);
    end
  endfunction

  function automatic bit names_an_op(input event_t e);
    steps_row_t row;
    if (e.client < 0 || e.client >= CLIENTS_ROWS || e.step < 0 || e.op < 0) return 0;
    if (clients_table[e.client].first_step < 0) return 0;
    row = step_of(e.client, e.step);
    return e.op < row.length;
  endfunction

  function automatic void observe(input event_t e);
    ops_row_t op;
    if (fired) return;
    if ($isunknown(e) || !names_an_op(e)) fire("the table has no such operation");
    else begin
      if (trace != 0) $fdisplay(trace, "%s", event_json(e));
      op = op_of(e.client, e.step, e.op);
      if (!suits(e.action, op.kind)) fire("that operation has no such action");
      else if (e.count < (e.action == CHOOSE ? 0 : 1) || (e.action > POP && e.count != 1))
        fire("the count is out of range");
      else if (travels(e.action)) travel(e, op);
      else if (e.step != at_step[e.client] || e.op != at_op[e.client]) fire("out of turn");
      else act(e, op);
    end
    if (fired && trace != 0) $fflush(trace);
    if (fired)
      $display("tallyproof: %s, at %s of client %0d, step %0d, op %0d", cause,
               action_name(e.action), e.client, e.step, e.op);
  endfunction

  // Find each buffer's writers and each counter's waiters.
  function automatic void survey(input steps_row_t row);
    for (int i = 0; i < row.length; i++) begin
      ops_row_t op = ops_table[listing_table[row.first+i].op];
      writer_t writer = {int'(row.client), int'(row.phase), i, 64'd0};
      int client = row.client;
      if (op.kind == KIND_WAIT)
        if (backlog[op.counter].exists(client) == 0) begin
          backlog[op.counter][client] = 0;
          waiters[op.counter].push_back(client);
        end
      for (int k = 0; k < op.targets; k++) begin
        targets_row_t target = targets_table[op.first_target+k];
        if (target.buffer >= 0) writers[target.buffer].push_back(writer);
      end
      if (op.kind == KIND_CLEAR) begin
        writer.shift = 1 - 2 * longint'(op.lag);
        writers[op.buffer].push_back(writer);
      end
    end
  endfunction

  initial begin
    string folder, path;
    if (!$value$plusargs("tallyproof_tables=%s", folder)) folder = ".";
    load_client_names(folder);
    load_tables(folder);
    {fired, in_flight, trace} = '0;
    jammed_by = -1;
    for (int i = 0; i < STEPS_ROWS; i++) survey(steps_table[i]);
    for (int i = 0; i < BUFFERS_ROWS; i++)
      {latest[i], latest_plain[i], unchecked[i]} = {NEVER, NEVER, 64'd0};
    for (int i = 0; i < CLIENTS_ROWS; i++) begin
      {at_step[i], at_op[i]} = '0;
      if (clients_table[i].first_step >= 0) enter(i, 0);
    end
    for (int i = 0; i < COUNTERS_ROWS; i++) add_counts(i, counters_table[i].start);
    if (fired) $display("tallyproof: %s, at the start", cause);
    if ($value$plusargs("tallyproof_trace=%s", path)) begin
      trace = $fopen(path, "w");
      if (trace == 0) $fatal(1, "tallyproof: cannot write %s", path);
      $fdisplay(trace, "{\"event\":\"start\",\"format\":1,\"digest\":\"%h\"}", DIGEST);
    end
  end

  always @(posedge clk) if (valid) observe(seen);

  final
    if (trace != 0) begin
      $fdisplay(trace, "{\"event\":\"end\",\"in_flight\":%0d}", in_flight);
      $fclose(trace);
    end
endmodule

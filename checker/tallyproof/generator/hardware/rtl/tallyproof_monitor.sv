// Follows a design's events through the exported tables, and fires at the first that the abstract
// machine forbids or that is a violation. For simulation only.
//
// Drive one event a clock, or call `observe` for each of several, in the order that they happened.
// +tallyproof_tables=FOLDER names the images; +tallyproof_trace=FILE also writes a trace.
/* verilator lint_off WIDTH */
/* verilator lint_off BLKSEQ */
// The package of format 1 lacks some names, so each use of one says what stands for it there.
`define TALLYPROOF_SINCE_2(from_2, in_1) (@SINCE_2@)
module tallyproof_monitor
  import tallyproof_tables_pkg::*;
  import tallyproof_events_pkg::*;
(
    input  logic   clk,
    input  logic   valid,
    input  event_t seen,
    output logic   fired
);
  // Powers of two: Verilator 5.006 cannot check the bounds of an array of queues or maps.
  localparam int CLIENTS = 1 << $clog2(CLIENTS_ROWS + 2), BUFFERS = 1 << $clog2(BUFFERS_ROWS + 2);
  localparam int COUNTERS = 1 << $clog2(COUNTERS_ROWS + 2);
  localparam int FLAGS = `TALLYPROOF_SINCE_2(FLAGS_ROWS, 0);

  // The copies that one instance of an operation sends to one client, as `flight_of` names them.
  typedef string flight_t;
  typedef struct packed {
    longint step;
    int op, to;
  } issued_t;
  // Holds any flag's value, and any label: a step above twice a version, plus 1 for a clear.
  typedef logic signed [127:0] wide_t;
  // A read or a write of the bytes from `first` up to `stop`.
  typedef struct packed {
    wide_t  label;
    longint first, stop;
  } access_t;
  typedef struct packed {
    int client, phase, op;
    access_t in_step_0;
  } writer_t;
  typedef struct packed {
    access_t write;
    longint  count;
  } underway_t;

  string  cause;  // why it fired
  longint in_flight;
  int     trace, jammed_by;

  longint at_step[CLIENTS], left[CLIENTS];  // `left` is -1 until a post has chosen
  int     at_op[CLIENTS];
  flight_t fifo[CLIENTS][$];

  longint unfetched[flight_t], ready[flight_t];
  longint ticket[flight_t];  // an ordered flight's place in its lane
  longint lane_issued[bit [63:0]], lane_served[bit [63:0]];  // by {client, to}
  issued_t issued[CLIENTS][$];  // its flights in the network, for fences and quiets

  access_t   latest[BUFFERS][$], latest_plain[BUFFERS][$];  // that has landed, for each range
  underway_t underway[BUFFERS][$];  // issued but not landed
  writer_t   writers[BUFFERS][$];
  int        waiters[COUNTERS][$];
  longint    backlog[COUNTERS][int];  // by waiting client
  wide_t     held[1 << $clog2(FLAGS + 2)];  // by flag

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

  // Buffers, counters and flags.

  function automatic access_t access_of(input longint step, version, first, stop);
    wide_t label = (wide_t'(step) <<< 64) + (wide_t'(version) <<< 1);
    return first < 0 ? {label, 64'd0, ~64'd0 >> 1} : {label, first, stop};
  endfunction

  function automatic access_t read_by(input ops_row_t op, input longint step);
    return access_of(step - op.lag, `TALLYPROOF_SINCE_2(op.read_version, 0),
                     `TALLYPROOF_SINCE_2(op.read_first_byte, -1),
                     `TALLYPROOF_SINCE_2(op.read_end_byte, -1));
  endfunction

  function automatic access_t written_by(input ops_row_t op, input longint step);
    access_t write = access_of(step, `TALLYPROOF_SINCE_2(op.version, 0),
                               `TALLYPROOF_SINCE_2(op.first_byte, -1),
                               `TALLYPROOF_SINCE_2(op.end_byte, -1));
    if (op.kind == KIND_CLEAR) begin
      write = read_by(op, step);
      write.label += 1;
    end
    return write;
  endfunction

  function automatic bit overlap(input access_t one, other);
    return one.first < other.stop && other.first < one.stop;
  endfunction

  // Whether `one` overlaps `other`, with a label that is later.
  function automatic bit is_past(input access_t one, other);
    return overlap(one, other) && one.label > other.label;
  endfunction

  function automatic void read_buffer(input int buffer, input access_t read);
    for (int i = 0; read.label >= 0 && i < underway[buffer].size(); i++) begin
      underway_t coming = underway[buffer][i];
      if (overlap(coming.write, read) && !is_past(coming.write, read)) fire("premature-read");
    end
    for (int i = 0; read.label >= 0 && i < writers[buffer].size(); i++) begin
      writer_t w = writers[buffer][i];
      access_t next = w.in_step_0;
      longint t = at_step[w.client] + (w.op < at_op[w.client] ? 1 : 0);
      t += (w.phase - t % PERIOD + PERIOD) % PERIOD;
      next.label += wide_t'(t) <<< 64;
      if (overlap(next, read) && !is_past(next, read)) fire("premature-read");
    end
    for (int i = 0; i < latest[buffer].size(); i++)
      if (is_past(latest[buffer][i], read)) fire("overwrite");
  endfunction

  // Whether `landed` need not be kept once `write` has landed.
  function automatic bit is_superseded(input access_t landed, write);
    return landed.first == write.first && landed.stop == write.stop && landed.label <= write.label;
  endfunction

  function automatic void write_buffer(input int buffer, input access_t write, input bit plain);
    for (int i = latest[buffer].size() - 1; i >= 0; i--) begin
      if (plain && is_past(latest[buffer][i], write)) fire("stale-write");
      if (is_superseded(latest[buffer][i], write)) latest[buffer].delete(i);
    end
    for (int i = latest_plain[buffer].size() - 1; i >= 0; i--) begin
      if (is_past(latest_plain[buffer][i], write)) fire("stale-write");
      if (plain && is_superseded(latest_plain[buffer][i], write)) latest_plain[buffer].delete(i);
    end
    latest[buffer].push_back(write);
    if (plain) latest_plain[buffer].push_back(write);
  endfunction

  function automatic void note_underway(input int buffer, input access_t write,
                                        input longint change);
    underway_t total = {write, change};
    for (int i = underway[buffer].size() - 1; i >= 0; i--) begin
      underway_t earlier = underway[buffer][i];
      if (earlier.write == write) begin
        total.count += earlier.count;
        underway[buffer].delete(i);
      end
    end
    if (total.count != 0) underway[buffer].push_back(total);
  endfunction

  function automatic void add_counts(input int counter, input longint count);
    longint limit = `TALLYPROOF_SINCE_2(counters_table[counter].limit, -1);
    for (int i = 0; i < waiters[counter].size(); i++) begin
      int waiter = waiters[counter][i];
      longint pending = backlog[counter][waiter] + count;
      backlog[counter][waiter] = pending;
      if (limit > 0 ? pending > limit : COUNTER_BITS < 64 && pending >> COUNTER_BITS != 0)
        fire("counter-overflow");
    end
  endfunction

  // What an operation stores in a flag, or awaits there, in some step.
  function automatic wide_t value_of(input ops_row_t op, input int flag, input longint step);
    longint value = `TALLYPROOF_SINCE_2(op.value, 0), round = step / PERIOD;
    longint stride = `TALLYPROOF_SINCE_2(flags_table[flag].stride, 0);
    return wide_t'(value) + wide_t'(round) * wide_t'(stride);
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
        if (FORMAT > 1) issued[e.client].push_back({e.step, e.op, int'(target.client)});
        if (op.ordered != 0) ticket[flight] = lane_issued[lane];
      end
      if (op.ordered != 0) lane_issued[lane] += e.count;
      if (op.buffer >= 0) unfetched[flight] += e.count;
      else ready[flight] += e.count;
      if (target.buffer >= 0) note_underway(target.buffer, written_by(op, e.step), e.count);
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
      COMPUTE: return kind == KIND_COMPUTE;
      STORE: return kind == `TALLYPROOF_SINCE_2(KIND_STORE, -1);
      AWAIT: return kind == `TALLYPROOF_SINCE_2(KIND_AWAIT, -1);
      QUIET: return kind == `TALLYPROOF_SINCE_2(KIND_QUIET, -1);
    endcase
  endfunction

  function automatic void act(input event_t e, input ops_row_t op);
    targets_row_t target;
    int flag = `TALLYPROOF_SINCE_2(op.flag, -1);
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
        read_buffer(op.buffer, read_by(op, e.step));
        if (e.action == CLEAR) write_buffer(op.buffer, written_by(op, e.step), 1);
      end
      WRITE: begin
        target = targets_table[op.first_target];
        write_buffer(target.buffer, written_by(op, e.step), op.accumulate == 0);
      end
      RESET: if (backlog[op.counter][e.client] != 0) fire("lost-count");
      DRAIN: if (fifo[e.client].size() != 0) fire("the FIFO is not empty");
      COMPUTE: ;
      STORE: held[flag] = value_of(op, flag, e.step);
      AWAIT: begin
        wide_t surplus = held[flag] - value_of(op, flag, e.step);
        if (surplus < 0 || (surplus > 0 && `TALLYPROOF_SINCE_2(op.at_least, 0) == 0))
          fire("the flag does not hold what is awaited");
      end
      QUIET: if (issued[e.client].size() != 0) fire("its packets have not all arrived");
      FETCH, LAND, ENQUEUE, POP: ;  // `travel` has these
    endcase
    if (left[e.client] <= 0) enter(e.client, e.op + 1);
  endfunction

  // What the network does.

  function automatic void arrive(input event_t e, input flight_t flight, input ops_row_t op);
    bit [63:0] lane = {e.client, e.to};
    issued_t own = {e.step, e.op, e.to};
    if (e.count > ready[flight]) fire("no such packet is ready");
    for (int i = 0; `TALLYPROOF_SINCE_2(op.fence, 0) != 0 && i < issued[e.client].size(); i++) begin
      issued_t other = issued[e.client][i];
      if (other.to == e.to && other < own) fire("it overtakes a packet, despite its fence");
    end
    if (op.ordered != 0) begin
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
      for (int i = issued[e.client].size() - 1; i >= 0; i--)
        if (issued[e.client][i] == own) issued[e.client].delete(i);
    end
  endfunction

  function automatic void land(input event_t e, input ops_row_t op, input targets_row_t target);
    longint offset = e.address - target.address;
    longint last = (op.count - e.count) * op.bytes;
    int flag = `TALLYPROOF_SINCE_2(target.flag, -1);
    if (e.address >= 0 && (target.buffer < 0 || offset < 0 || offset > last))
      fire("the payload is outside its slot");
    if (e.counter >= 0 && (target.counter < 0 || e.counter != counters_table[target.counter].number))
      fire("the wrong counter rose");
    if (target.buffer >= 0) begin
      note_underway(target.buffer, written_by(op, e.step), -e.count);
      write_buffer(target.buffer, written_by(op, e.step), op.accumulate == 0);
    end
    if (target.counter >= 0) add_counts(target.counter, e.count);
    if (flag >= 0) held[flag] = value_of(op, flag, e.step);
  endfunction

  function automatic void enqueue(input event_t e, input flight_t flight);
    longint excess = fifo[e.to].size() + e.count - clients_table[e.to].fifo;
    if (excess > NETWORK_JAMS) fire("the FIFO is full");
    if (excess > 0) jammed_by = e.to;
    for (longint i = 0; i < e.count && !fired; i++) fifo[e.to].push_back(flight);
  endfunction

  function automatic void pop(input event_t e, input flight_t flight, input int buffer,
                              input access_t write);
    ops_row_t current = op_of(e.to, at_step[e.to], at_op[e.to]);
    if (clients_table[e.to].first_step < 0 || current.polls == 0) fire("its owner is not polling");
    for (longint i = 0; i < e.count && !fired; i++) begin
      flight_t oldest = "";
      if (fifo[e.to].size() != 0) oldest = fifo[e.to].pop_front();
      if (oldest != flight) fire("that message is not the oldest in the FIFO");
    end
    if (jammed_by == e.to) jammed_by = -1;
    note_underway(buffer, write, -e.count);
    write_buffer(buffer, write, 0);
  endfunction

  function automatic void travel(input event_t e, input ops_row_t op);
    flight_t flight = flight_of(e, e.to);
    targets_row_t target = '1;
    for (int i = 0; i < op.targets; i++)
      if (targets_table[op.first_target+i].client == e.to)
        target = targets_table[op.first_target+i];
    if (target.client < 0) fire("that is not one of its destinations");
    else if (e.action == POP) pop(e, flight, target.buffer, written_by(op, e.step));
    else if (jammed_by >= 0) fire("the network is jammed");
    else if (ready.exists(flight) == 0) fire("no such packet is in flight");
    else if (e.action == FETCH) begin
      if (e.count > unfetched[flight]) fire("no such packet has a payload to fetch");
      unfetched[flight] -= e.count;
      ready[flight] += e.count;
      read_buffer(op.buffer, read_by(op, e.step));
      if (op.counter >= 0) add_counts(op.counter, e.count);
    end else begin
      arrive(e, flight, op);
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
      writer_t writer = {int'(row.client), int'(row.phase), i, written_by(op, 0)};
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
      if (op.kind == KIND_CLEAR) writers[op.buffer].push_back(writer);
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
    for (int i = 0; i < FLAGS; i++) held[i] = `TALLYPROOF_SINCE_2(flags_table[i].start, 0);
    for (int i = 0; i < CLIENTS_ROWS; i++) begin
      {at_step[i], at_op[i]} = '0;
      if (clients_table[i].first_step >= 0) enter(i, 0);
    end
    for (int i = 0; i < COUNTERS_ROWS; i++) add_counts(i, counters_table[i].start);
    if (fired) $display("tallyproof: %s, at the start", cause);
    if ($value$plusargs("tallyproof_trace=%s", path)) begin
      trace = $fopen(path, "w");
      if (trace == 0) $fatal(1, "tallyproof: cannot write %s", path);
      $fdisplay(trace, "{\"event\":\"start\",\"format\":%0d,\"digest\":\"%h\"}", FORMAT, DIGEST);
    end
  end

  always @(posedge clk) if (valid) observe(seen);

  final
    if (trace != 0) begin
      $fdisplay(trace, "{\"event\":\"end\",\"in_flight\":%0d}", in_flight);
      $fclose(trace);
    end
endmodule
`undef TALLYPROOF_SINCE_2

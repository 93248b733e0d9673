// A node that runs its images: a sequencer, counters, flags, FIFOs and the multicast lookup.
// Payloads, hooks and links are outside it. docs/hardware-tables.md describes the ports.
//
// The clients take turns, a cycle each, so one that is blocked holds up no other. In one cycle a
// client acts and a packet arrives, in that order. Memories are read without a clock.
/* verilator lint_off WIDTH */
`define I(name) tallyproof_images_pkg::name  // Yosys 0.23 has no `import`
module tallyproof_node #(
    parameter int TAG = 128,  // bits that the network attaches to a message, and gets back
    parameter int LOAD = 512  // at least the bits of any word
) (
    input logic clk,
    input logic run,
    input logic jams,  // backpressure is "network": a FIFO takes one message too many
    // Before the run: all rows of `clients`, `counters` and `flags`, and those in use of the rest.
    input logic [9:0] load,  // a bit for each memory, as at the end of this file
    input logic [23:0] load_row,
    input logic [LOAD-1:0] load_word,
    // The client whose turn it is, and what it does.
    input logic [`I(CLIENTS_DEPTH)-1:0] hold,  // the datapath is still busy for these
    output logic [`I(CLIENTS_BITS)-1:0] client,
    output logic [31:0] step,
    output logic [`I(LISTING_BITS)-1:0] op,
    output `I(program_t) word,  // its instruction, with the address of this packet
    output `I(operands_t) more,  // likewise
    output logic [63:0] value,  // for the flag, in this round
    output logic completes,  // an instruction that injects nothing
    output logic chooses,  // a post takes `chosen`, which is at most its `count`
    input logic [`I(COUNT_BITS)-1:0] chosen,
    output logic finishes,  // the instruction is done, whatever its kind
    output logic pops,
    output logic [`I(ADDRESS_BITS)-1:0] popped_address,
    output logic [TAG-1:0] popped_tag,
    input logic [`I(ARGUMENTS_BITS)-1:0] argument_row,
    output logic [`I(ARGUMENT_BITS)-1:0] argument,
    // To the network: a packet is `word`, `more` and `value`. An offer may be withdrawn.
    output logic offers,
    input logic accepted,
    input logic [`I(CLIENTS_DEPTH)-1:0] quiet,  // nothing that these injected is in the network
    // From the network: a packet lands, a message joins a FIFO, or a copy fetches from this node.
    input logic arrives,
    input `I(program_t) in_word,
    input `I(operands_t) in_more,  // the network clears `fetches` when the copy has fetched
    input logic [63:0] in_value,
    input logic [`I(DELIVERIES_BITS)-1:0] in_copy,  // of a multicast: which of the local ones
    input logic [TAG-1:0] in_tag,
    output logic [`I(CLIENTS_BITS)-1:0] in_client,  // whose memory it writes or reads
    output logic [`I(ADDRESS_BITS)-1:0] in_address,
    output logic [`I(CLIENTS_DEPTH)-1:0] full,  // no message may arrive for these
    output logic jammed,
    // For the router.
    input logic [`I(MULTICAST_BITS)-1:0] pattern,
    input logic [`I(DELIVERIES_BITS)-1:0] copy,
    output `I(multicast_t) entry,
    output `I(deliveries_t) delivery
);
  localparam int CLIENTS = `I(CLIENTS_DEPTH), FLAGS = `I(FLAGS_DEPTH), FIFO = `I(FIFO_BITS);
  localparam int ADDRESS = `I(ADDRESS_BITS), COUNT = `I(COUNT_BITS), VALUE = `I(VALUE_BITS);

  logic [`I(CLIENTS_WORD)-1:0] clients[CLIENTS];
  logic [`I(STEPS_WORD)-1:0] steps[`I(STEPS_DEPTH)];
  logic [`I(LISTING_WORD)-1:0] listing[`I(LISTING_DEPTH)];
  logic [`I(PROGRAM_WORD)-1:0] instructions[`I(PROGRAM_DEPTH)];
  logic [`I(ARGUMENTS_WORD)-1:0] arguments[`I(ARGUMENTS_DEPTH)];
  logic [`I(OPERANDS_WORD)-1:0] operands[`I(OPERANDS_DEPTH)];
  logic [VALUE-1:0] counters[`I(COUNTERS_DEPTH)], tallies[`I(COUNTERS_DEPTH)];
  logic [63:0] flags[FLAGS];
  logic [`I(MULTICAST_WORD)-1:0] multicast[`I(MULTICAST_DEPTH)];
  logic [`I(DELIVERIES_WORD)-1:0] deliveries[`I(DELIVERIES_DEPTH)];

  // Each client's state.
  logic [CLIENTS-1:0] active, has_chosen, over;
  logic [31:0] step_of[CLIENTS];
  logic [63:0] round_of[CLIENTS];  // as wide as a flag, so that the two wrap together
  logic [`I(STEPS_BITS)-1:0] phase_of[CLIENTS];
  logic [`I(LISTING_BITS)-1:0] op_of[CLIENTS];
  logic [COUNT-1:0] sent_of[CLIENTS], chosen_of[CLIENTS];
  logic [FIFO:0] head_of[CLIENTS], tail_of[CLIENTS];
  logic [TAG+ADDRESS-1:0] fifos[CLIENTS<<FIFO];

  // The sequencer.
  `I(clients_t) own, target;
  `I(steps_t) span;
  `I(program_t) stored;
  `I(operands_t) stored_more;
  logic [`I(CLIENTS_BITS)-1:0] next;
  logic [`I(COUNTERS_BITS)-1:0] counter, tally;
  logic [`I(FLAGS_BITS)-1:0] flag, in_flag;
  logic [VALUE-1:0] pending;
  logic [63:0] surplus;
  logic [FIFO:0] head;
  logic turn, ends_step, works, posts, sends, passes, injects, has_mail;

  assign own = clients[client];
  assign span = steps[`I(STEPS_BITS)'(own.first_step + phase_of[client])];
  assign step = step_of[client];
  assign op = op_of[client];
  assign stored = instructions[listing[`I(LISTING_BITS)'(span.first + op)]];
  assign stored_more = operands[stored.operands];
  assign argument = arguments[argument_row];
  assign value = 64'($signed(stored_more.value)) + round_of[client] * stored_more.stride;

  always_comb begin
    word = stored;
    more = stored_more;
    word.address = stored.address + sent_of[client] * stored.bytes;
    more.source = stored_more.source + sent_of[client] * stored.bytes;
  end

  assign target = clients[stored.client];
  assign counter = target.first_counter + stored.counter;
  assign tally = stored.address;
  assign pending = counters[counter] - tallies[tally];  // both may have wrapped
  assign surplus = flags[flag] - value;
  assign head = head_of[client];
  assign has_mail = head != tail_of[client];

  always_comb
    case (stored.kind)
      `I(KIND_READ), `I(KIND_WRITE), `I(KIND_CLEAR), `I(KIND_RESET): passes = 1;
      `I(KIND_COMPUTE), `I(KIND_STORE): passes = 1;
      `I(KIND_WAIT): passes = pending >= stored.count;
      `I(KIND_DRAIN): passes = !has_mail;
      `I(KIND_AWAIT): passes = stored_more.at_least ? !surplus[63] : surplus == 0;
      `I(KIND_QUIET): passes = quiet[client];
      default: passes = 0;
    endcase

  assign turn = run && active[client] && !hold[client];
  assign ends_step = turn && op == span.length;
  assign works = turn && op != span.length;
  assign sends = works && stored.kind == `I(KIND_SEND);
  assign posts = works && stored.kind == `I(KIND_POST);
  assign completes = works && passes && stored.node == 0;  // only packets reach another node
  assign chooses = posts && !has_chosen[client];
  assign offers = sends || (posts && has_chosen[client]);
  assign injects = offers && accepted;
  assign finishes = completes || (chooses && chosen == 0) ||
      (injects && sent_of[client] + 1'b1 == (posts ? chosen_of[client] : stored.count));
  assign pops = works && has_mail && (stored.polls || stored.kind == `I(KIND_DRAIN)) &&
      !completes && !chooses && !injects;
  assign {popped_tag, popped_address} = fifos[{client, head[FIFO-1:0]}];

  always_comb begin  // the first above this client that can work, or else the first of all
    next = 0;
    for (int c = CLIENTS - 1; c >= 0; c--) if (active[c] && !hold[c]) next = c;
    for (int c = CLIENTS - 1; c >= 0; c--) if (active[c] && !hold[c] && c > client) next = c;
  end

  // Arrivals.
  `I(multicast_t) in_entry;
  `I(deliveries_t) adds;
  `I(clients_t) receiver;
  logic [`I(COUNTERS_BITS)-1:0] in_counter;
  logic [ADDRESS-1:0] in_flag_address;
  logic [FIFO:0] tail;
  logic in_fetch, lands, enqueues, raises;

  assign entry = multicast[pattern];
  assign delivery = deliveries[`I(DELIVERIES_BITS)'(entry.first + copy)];
  assign in_fetch = in_more.fetches;
  assign in_entry = multicast[`I(MULTICAST_BITS)'(in_word.node)];
  assign adds = in_word.multicast ? deliveries[`I(DELIVERIES_BITS)'(in_entry.first + in_copy)] : 0;
  assign in_client =
      in_fetch ? in_more.from_client : in_word.multicast ? adds.client : in_word.client;
  assign in_address = in_fetch ? in_more.source : in_word.address + adds.address;
  assign in_flag_address = in_more.flag + adds.flag;
  assign receiver = clients[in_client];
  assign in_counter =
      receiver.first_counter + (in_fetch ? in_more.done : in_word.counter + adds.counter);
  assign tail = tail_of[in_client];
  assign lands = arrives && !in_fetch && in_word.kind == `I(KIND_SEND);
  assign enqueues = arrives && in_word.kind == `I(KIND_POST);
  assign raises = lands ? in_word.counts : arrives && in_fetch && in_more.signals;

  `I(clients_t) new_client;
  `I(counters_t) new_counter;
  `I(flags_t) new_flag;
  assign new_client = load_word;
  assign new_counter = load_word;
  assign new_flag = load_word;

  // A flag is found by its owner and address.
  logic [`I(CLIENTS_BITS)+ADDRESS:0] flag_key[FLAGS];
  always_comb begin
    {flag, in_flag} = 0;
    for (int f = 0; f < FLAGS; f++) begin
      if (flag_key[f] == {1'b1, stored.client, stored_more.flag}) flag = f;
      if (flag_key[f] == {1'b1, in_client, in_flag_address}) in_flag = f;
    end
  end

  logic [FIFO-1:0] depth_of[CLIENTS];
  for (genvar c = 0; c < CLIENTS; c++) begin : fill
    logic [FIFO:0] messages;
    assign messages = tail_of[c] - head_of[c];
    assign over[c] = messages > depth_of[c];
    assign full[c] = jams ? over[c] : messages == depth_of[c];
  end
  assign jammed = over != 0;

  always_ff @(posedge clk) begin
    client <= run ? next : 0;
    if (ends_step) begin
      op_of[client] <= 0;
      step_of[client] <= step + 1;
      phase_of[client] <= phase_of[client] + 1 == own.period ? 0 : phase_of[client] + 1;
      round_of[client] <= round_of[client] + (phase_of[client] + 1 == own.period);
    end
    if (finishes) op_of[client] <= op + 1;
    if (finishes || chooses) has_chosen[client] <= !finishes;
    if (chooses) chosen_of[client] <= chosen;
    if (injects) sent_of[client] <= finishes ? 0 : sent_of[client] + 1;
    if (pops) head_of[client] <= head + 1;
    if (completes && stored.kind == `I(KIND_WAIT)) tallies[tally] <= tallies[tally] + stored.count;
    if (completes && stored.kind == `I(KIND_RESET)) tallies[tally] <= counters[counter];
    if (completes && stored.kind == `I(KIND_STORE)) flags[flag] <= value;

    if (raises) counters[in_counter] <= counters[in_counter] + 1;
    if (lands && in_more.flagged) flags[in_flag] <= in_value;
    if (enqueues) begin
      fifos[{in_client, tail[FIFO-1:0]}] <= {in_tag, in_address};
      tail_of[in_client] <= tail + 1;
    end

    if (load[0]) begin
      clients[load_row] <= load_word;
      active[load_row] <= new_client.period != 0;
      depth_of[load_row] <= new_client.fifo;
      {has_chosen[load_row], sent_of[load_row], head_of[load_row], tail_of[load_row]} <= 0;
      {step_of[load_row], round_of[load_row], phase_of[load_row], op_of[load_row]} <= 0;
    end
    if (load[1]) steps[load_row] <= load_word;
    if (load[2]) listing[load_row] <= load_word;
    if (load[3]) instructions[load_row] <= load_word;
    if (load[4]) arguments[load_row] <= load_word;
    if (load[5]) operands[load_row] <= load_word;
    if (load[6]) begin
      counters[load_row] <= new_counter.start;
      tallies[load_row] <= 0;
    end
    if (load[7]) begin
      flag_key[load_row] <= {new_flag.used, new_flag.client, new_flag.address};
      flags[load_row] <= 64'($signed(new_flag.start));
    end
    if (load[8]) multicast[load_row] <= load_word;
    if (load[9]) deliveries[load_row] <= load_word;
  end
endmodule
`undef I

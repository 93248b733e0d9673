// The review's requirements as assertions, bound to every node. A label begins with its number.
// They keep their own account of counts and messages, in more bits than the node has. For a node
// with other names inside, change the `bind` at the end.
/* verilator lint_off WIDTH */
module tallyproof_requirements
  import tallyproof_images_pkg::*;
(
    // The node's ports.
    input logic clk, run, jams, completes, chooses, pops, offers, accepted, arrives, jammed,
    input logic [CLIENTS_DEPTH-1:0] hold, quiet, full,
    input logic [CLIENTS_BITS-1:0] client, in_client,
    input program_t word, in_word,
    input operands_t more, in_more,
    input logic [63:0] value, in_value,
    input logic [127:0] in_tag, popped_tag,  // sender, step, operation and receiver
    input logic [9:0] load,
    input logic [23:0] load_row,
    // From inside it: the rows that an instruction and an arrival name, and what is there.
    input logic works,  // the client whose turn it is stands at `word`
    input logic [COUNTERS_BITS-1:0] counter, tally, in_counter,
    input logic [FLAGS_BITS-1:0] flag, in_flag,
    input logic [VALUE_BITS-1:0] counter_value, tally_value,
    input clients_t new_client,
    input counters_t new_counter,
    input flags_t new_flag
);
  longint counts[COUNTERS_DEPTH], taken[COUNTERS_DEPTH], stored[FLAGS_DEPTH];
  bit counted[COUNTERS_DEPTH], tallied[COUNTERS_DEPTH];  // since they were loaded
  bit [CLIENTS_DEPTH-1:0] active, at_depth, over_depth, starved;
  int depth[CLIENTS_DEPTH], head[CLIENTS_DEPTH], tail[CLIENTS_DEPTH], passed_over[CLIENTS_DEPTH];
  localparam int SLOTS = 2 << FIFO_BITS;
  logic [127:0] messages[CLIENTS_DEPTH*SLOTS], oldest;
  longint last_ordered[bit [63:0]], last_fenced[bit [63:0]];  // by pair: when it was issued

  logic waits, awaits, enough, satisfied, lands, raises, has_mail, acts;
  logic has_counted, has_waited;
  logic [VALUE_BITS-1:0] due_count, due_tally;
  longint issued;
  bit [63:0] pair;
  assign waits = works && word.kind == KIND_WAIT;
  assign awaits = works && word.kind == KIND_AWAIT;
  assign {has_counted, due_count} = {counted[counter], VALUE_BITS'(counts[counter])};
  assign {has_waited, due_tally} = {tallied[tally], VALUE_BITS'(taken[tally])};
  assign enough = counts[counter] - taken[tally] >= longint'(word.count);
  assign satisfied = more.at_least ? stored[flag] >= $signed(value) : stored[flag] == $signed(value);
  assign lands = arrives && !in_more.fetches;  // or joins a FIFO
  assign raises = lands ? in_word.kind == KIND_SEND && in_word.counts : arrives && in_more.signals;
  assign has_mail = head[client] != tail[client];
  assign oldest = messages[int'(client)*SLOTS+head[client]%SLOTS];
  assign acts = completes || chooses || (offers && accepted);
  assign issued = $signed(in_tag[95:32]);
  assign pair = {in_tag[127:96], in_tag[31:0]};
  for (genvar c = 0; c < CLIENTS_DEPTH; c++) begin : each
    assign at_depth[c] = tail[c] - head[c] >= depth[c];
    assign over_depth[c] = tail[c] - head[c] > depth[c];
    assign starved[c] = passed_over[c] > CLIENTS_DEPTH;
  end

  R1_counts_each_packet: assert property (@(posedge clk)
      waits && has_counted |-> counter_value == due_count);
  R3_stays_at_a_wait: assert property (@(posedge clk) waits && !enough |-> !completes);
  R3_stays_behind_the_datapath: assert property (@(posedge clk)
      run && hold[client] |-> !completes && !offers);
  R5_sees_all_that_is_pending: assert property (@(posedge clk) waits && enough |-> completes);
  R6_starts_as_loaded: assert property (@(posedge clk)
      waits && !has_counted |-> counter_value == due_count);
  R6_clears_its_tally: assert property (@(posedge clk)
      waits && !has_waited |-> tally_value == due_tally);
  R9_pops_the_oldest: assert property (@(posedge clk) pops |-> has_mail && popped_tag == oldest);
  R9_holds_its_depth: assert property (@(posedge clk) run |-> (full & ~at_depth) == '0);
  R10_jams_only_while_over_full: assert property (@(posedge clk)
      run && jammed |-> jams && over_depth != '0);
  R11_pops_while_held: assert property (@(posedge clk)
      works && word.polls && has_mail && !acts |-> pops);
  R12_gives_each_client_turns: assert property (@(posedge clk) run |-> starved == '0);
  R13_sees_the_last_store: assert property (@(posedge clk) awaits |-> completes == satisfied);
  R15_stays_at_a_quiet: assert property (@(posedge clk)
      completes && word.kind == KIND_QUIET |-> quiet[client]);

  always @(posedge clk) begin
    if (lands && in_word.ordered) begin
      R4_keeps_its_lane: assert (last_ordered.exists(pair) == 0 || last_ordered[pair] <= issued);
      last_ordered[pair] = issued;
    end
    if (lands) begin
      R14_precedes_a_later_fence: assert (
          last_fenced.exists(pair) == 0 || last_fenced[pair] <= issued);
      if (in_word.fence) last_fenced[pair] = issued;
    end
  end

  always @(posedge clk) begin
    if (completes && waits) begin
      taken[tally] <= taken[tally] + longint'(word.count);
      tallied[tally] <= 1;
    end
    if (completes && word.kind == KIND_RESET) begin
      taken[tally] <= counts[counter];
      tallied[tally] <= 0;
    end
    if (completes && word.kind == KIND_STORE) stored[flag] <= $signed(value);
    if (pops) head[client] <= head[client] + 1;
    if (raises) begin
      counts[in_counter] <= counts[in_counter] + 1;
      counted[in_counter] <= 1;
    end
    if (lands && in_more.flagged) stored[in_flag] <= $signed(in_value);
    if (lands && in_word.kind == KIND_POST) begin
      messages[int'(in_client)*SLOTS+tail[in_client]%SLOTS] <= in_tag;
      tail[in_client] <= tail[in_client] + 1;
    end
    if (load[0]) begin
      active[CLIENTS_BITS'(load_row)] <= new_client.period != 0;
      depth[CLIENTS_BITS'(load_row)] <= int'(new_client.fifo);
    end
    if (load[6]) counts[COUNTERS_BITS'(load_row)] <= longint'(new_counter.start);
    if (load[7]) stored[FLAGS_BITS'(load_row)] <= longint'($signed(new_flag.start));
  end

  for (genvar c = 0; c < CLIENTS_DEPTH; c++) begin : turns
    always @(posedge clk)
      passed_over[c] <= run && active[c] && !hold[c] && int'(client) != c ? passed_over[c] + 1 : 0;
  end
endmodule

bind tallyproof_node tallyproof_requirements requirements (
    .counter_value(counters[counter]), .tally_value(tallies[tally]), .*);

// Assertions to bind to every node. The second is wrong on purpose: some tables do fill a FIFO.
module checks
  import tallyproof_images_pkg::*;
(
    input logic clk, run, pops, chooses, has_mail, jammed, arrives, in_fetch, lands,
    input program_t in_word,
    input logic [ADDRESS_BITS-1:0] in_address, popped_address,
    input logic [ARGUMENT_BITS-1:0] argument
);
  assert property (@(posedge clk) pops |-> has_mail);
  assert property (@(posedge clk) run |-> !jammed) else $error("a FIFO jammed the network");

  always @(posedge clk) begin
    if (arrives && in_fetch) $display("seen fetch %0d", in_address);
    if (lands && in_word.writes) $display("seen land %0d", in_address);
    if (pops) $display("seen pop %0d", popped_address);
    if (chooses) $display("seen arguments %0d", argument);
  end
endmodule

bind tallyproof_node checks checks (.*);

// Client 0 injects a packet, which lands at client 1 with +address and +counter.
module landing;
  import tallyproof_events_pkg::*;

  logic fired;
  event_t e;
  longint address;
  int counter;

  tallyproof_monitor monitor (.clk(1'b0), .valid(1'b0), .seen('0), .fired);

  initial begin
    if (!$value$plusargs("address=%d", address)) $fatal(1, "give +address");
    if (!$value$plusargs("counter=%d", counter)) $fatal(1, "give +counter");
    #1 e = '{action: INJECT, client: 0, step: 0, op: 0, to: 1, count: 1, address: address,
             counter: counter};
    monitor.observe(e);
    e.action = LAND;
    monitor.observe(e);
    #1 $display("fired=%0d", fired);
    $finish;
  end
endmodule

// tallyproof images of table 098854d637d750c594ef07b6c2c877a607b1e7ee2115c1b264ef4d80fa8d2b67
package tallyproof_images_pkg;
  localparam int COUNT_BITS = 14;
  localparam int BYTES_BITS = 20;
  localparam int ADDRESS_BITS = 20;
  localparam int NODE_BITS = 12;
  localparam int PORTS_BITS = 6;
  localparam int COUNTER_BITS = 8;
  localparam int HOOK_BITS = 6;
  localparam int ARGUMENT_BITS = 20;
  localparam int VALUE_BITS = 32;
  localparam int LIMIT_BITS = 3;
  localparam int FIFO_BITS = 8;
  localparam int PRIORITY_BITS = 8;
  localparam int LABEL_BITS = 4;
  localparam int CLIENTS_BITS = 4;
  localparam int STEPS_BITS = 8;
  localparam int LISTING_BITS = 12;
  localparam int PROGRAM_BITS = 11;
  localparam int ARGUMENTS_BITS = 11;
  localparam int OPERANDS_BITS = 1;
  localparam int COUNTERS_BITS = 8;
  localparam int BUFFERS_BITS = 8;
  localparam int FLAGS_BITS = 1;
  localparam int MULTICAST_BITS = 8;
  localparam int DELIVERIES_BITS = 6;
  localparam int KIND_SEND = 0;
  localparam int KIND_POST = 1;
  localparam int KIND_WAIT = 2;
  localparam int KIND_READ = 3;
  localparam int KIND_WRITE = 4;
  localparam int KIND_CLEAR = 5;
  localparam int KIND_RESET = 6;
  localparam int KIND_DRAIN = 7;
  localparam int KIND_COMPUTE = 8;
  localparam int KIND_STORE = 9;
  localparam int KIND_AWAIT = 10;
  localparam int KIND_QUIET = 11;

  localparam int CLIENTS_WORD = 44;
  localparam int CLIENTS_DEPTH = 16;
  typedef struct packed {
    logic signed [7:0] priority_;
    logic [7:0] fifo;
    logic [7:0] first_counter;
    logic [7:0] first_step;
    logic [7:0] period;
    logic [3:0] unit;
  } clients_t;

  localparam int STEPS_WORD = 24;
  localparam int STEPS_DEPTH = 256;
  typedef struct packed {
    logic [11:0] length;
    logic [11:0] first;
  } steps_t;

  localparam int LISTING_WORD = 11;
  localparam int LISTING_DEPTH = 4096;
  typedef struct packed {
    logic [10:0] instruction;
  } listing_t;

  localparam int PROGRAM_WORD = 107;
  localparam int PROGRAM_DEPTH = 2048;
  typedef struct packed {
    logic [0:0] operands;
    logic [10:0] arguments;
    logic [5:0] hook;
    logic [7:0] counter;
    logic [19:0] address;
    logic [3:0] client;
    logic [11:0] node;
    logic [19:0] bytes;
    logic [13:0] count;
    logic [0:0] counts;
    logic [0:0] writes;
    logic [0:0] multicast;
    logic [0:0] fence;
    logic [0:0] accumulate;
    logic [0:0] ordered;
    logic [0:0] polls;
    logic [3:0] kind;
  } program_t;

  localparam int ARGUMENTS_WORD = 20;
  localparam int ARGUMENTS_DEPTH = 2048;
  typedef struct packed {
    logic signed [19:0] value;
  } arguments_t;

  localparam int OPERANDS_WORD = 132;
  localparam int OPERANDS_DEPTH = 2;
  typedef struct packed {
    logic [0:0] at_least;
    logic [31:0] stride;
    logic signed [31:0] value;
    logic [19:0] flag;
    logic [0:0] flagged;
    logic [7:0] done;
    logic [0:0] signals;
    logic [19:0] source;
    logic [3:0] from_client;
    logic [11:0] from_node;
    logic [0:0] fetches;
  } operands_t;

  localparam int COUNTERS_WORD = 40;
  localparam int COUNTERS_DEPTH = 256;
  typedef struct packed {
    logic [2:0] limit;
    logic [31:0] start;
    logic [3:0] client;
    logic [0:0] used;
  } counters_t;

  localparam int FLAGS_WORD = 57;
  localparam int FLAGS_DEPTH = 2;
  typedef struct packed {
    logic signed [31:0] start;
    logic [19:0] address;
    logic [3:0] client;
    logic [0:0] used;
  } flags_t;

  localparam int MULTICAST_WORD = 19;
  localparam int MULTICAST_DEPTH = 256;
  typedef struct packed {
    logic [5:0] copies;
    logic [5:0] first;
    logic [5:0] ports;
    logic [0:0] used;
  } multicast_t;

  localparam int DELIVERIES_WORD = 52;
  localparam int DELIVERIES_DEPTH = 64;
  typedef struct packed {
    logic [19:0] flag;
    logic [7:0] counter;
    logic [19:0] address;
    logic [3:0] client;
  } deliveries_t;

  localparam int BUFFERS_WORD = 47;
  localparam int BUFFERS_DEPTH = 256;
  typedef struct packed {
    logic [1:0] element;
    logic [0:0] constant;
    logic [19:0] size;
    logic [19:0] address;
    logic [3:0] client;
  } buffers_t;

  localparam int LABELS_WORD = 103;
  localparam int LABELS_DEPTH = 2048;
  typedef struct packed {
    logic [19:0] source_end;
    logic [19:0] source_first;
    logic [19:0] end_;
    logic [19:0] first;
    logic [3:0] version;
    logic [3:0] read_version;
    logic [3:0] lag;
    logic [10:0] row;
  } labels_t;
endpackage

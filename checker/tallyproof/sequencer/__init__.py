"""The reference sequencer in SystemVerilog, and running images on it under Verilator."""

"""The tables that hardware loads. docs/hardware-tables.md describes them."""

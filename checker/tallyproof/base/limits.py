"""The sizes past which input is refused. docs/commands.md gives the reasons."""

MAX_COUNT = 2**53  # any count, depth or lag; JSON tools carry integers exactly up to here
MAX_FILE_BYTES = 64 * 2**30
MAX_NESTING = 64
MAX_NODES = 2**18
MAX_CLIENTS = 2**23
MAX_OPERATIONS = 2**29
MAX_PERIOD = 2**16
MAX_COUNTER_BITS = 4096

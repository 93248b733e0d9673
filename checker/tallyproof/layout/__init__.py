"""Where things are in the hardware: addresses, counter numbers and multicast patterns."""

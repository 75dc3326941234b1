"""802.11a/g/n in a 20 MHz channel."""

"""What every layer shares: bursts, records, defaults, units and errors."""

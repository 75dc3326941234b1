"""The store of enrolled bursts, and scoring against it. It sees only arrays."""

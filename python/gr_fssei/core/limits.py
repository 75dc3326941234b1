"""How much input is taken. Each is far above real use, and docs/recordings.md lists them."""

MAX_METADATA_BYTES = 256 << 20
MAX_TABLE_BYTES = 64 << 20
MAX_YAML_BYTES = 256 << 10
MAX_YAML_VALUES = 100_000
MAX_PARTS = 1_000_000
"""Annotations, captures or ready-cut bursts in one recording."""
MAX_ARCHIVE_MEMBERS = 20_000
MAX_CHANNELS = 64
MAX_BURST_SAMPLES = 1 << 23

"""The one path from samples to names: detect, enrol, identify."""

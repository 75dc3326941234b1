"""Measuring a model on labelled recordings, beside controls."""

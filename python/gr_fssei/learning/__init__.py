"""Simulated fleets, episodic training and calibration."""

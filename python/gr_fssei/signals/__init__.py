"""How each family of signals is found, measured, conditioned and simulated."""

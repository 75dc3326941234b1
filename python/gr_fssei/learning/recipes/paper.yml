# The published method: raw z-scored slices, from random weights, with a grid of perturbations.
base: paper
raw_window: 4800 # the paper also uses 6000
from_scratch: true
split_by: time   # 7:2:1, with every device and session in every part
cap: 300         # bursts of one device in one session (ORACLE: at one distance), drawn evenly

ways: 5          # assumed: the paper does not state its N
shots: 10
queries: 15
across_sessions: false # each way is one device in one session, every session as likely
blend: 0
episodes: 2      # assumed, as are the figures from here down to the grid
temperature: 8
orthogonality: 0.1

steps: 400
learning_rate: 0.003
weight_decay: 0.05
validate_every: 50
patience: 5
seed: 0

impairments: null

# Each episode, in testing too, takes one cell for all of its bursts. The paper gives the ranges.
# The units are assumed: it names none for the offset, and its two for IQ imbalance look swapped.
grid:
  cfo_hz: [-30, 50]
  snr_db: [10, 20, 30]
  iq_gain_percent: [-10, 10]
  iq_phase_deg: [-5, 5]

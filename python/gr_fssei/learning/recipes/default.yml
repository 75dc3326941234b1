# Conditioned input, joined with the measured flaws, and trained to hold on another day.
# Copy this file, change what you like, and give its path to --recipe. What you leave out is taken
# from the recipe that `base` names.
base: default
raw_window: null    # null feeds the encoder the profile's conditioned slices
from_scratch: false # start from the shipped model
split_by: device    # 7:2:1. With fewer than 10 devices, by capture or by time
cap: 300            # bursts of one device in one session, drawn evenly

# An episode has `ways` devices, each with `shots` bursts of support and `queries` to name.
ways: 32
shots: 4
queries: 4
across_sessions: true # the queries come from other sessions than the support
blend: 0.75           # the share of ways given a new mixture of the real devices' flaws
episodes: 1           # to each update
temperature: 8
orthogonality: 0.1

steps: 2000
learning_rate: 0.002
weight_decay: 0.05
validate_every: 100 # steps
patience: 10        # validations with no progress before stopping early
seed: 0

# Each capture is also taken through this many made-up other days. The figures are sigmas.
impairments:
  copies: 2
  multipath_s: 30e-9
  drift_ppm: 0.5
  image_drift: 0.002
  leak_drift: 0.004
  receiver_image: 0.002
  level_db: 10
  extra_noise_db: 3

grid: null

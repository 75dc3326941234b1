# Any on/off burst: OOK, FSK or PSK. The rate and carrier are those of the first enrolment.
name: generic
family: generic
min_snr_db: 6
average_s: 128e-6 # power is averaged over this long
floor_s: 0.256    # the noise floor is the median over this long
on_db: 8          # above the floor
off_db: 6
gap_s: 0.010      # shorter gaps are joined, which keeps a pulse train together
max_burst_s: 2    # a longer transmission is cut here, and becomes the floor

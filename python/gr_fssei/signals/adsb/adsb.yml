# Mode S and ADS-B, at 2 to 50 MS/s. The rate and carrier are those of the first enrolment.
name: adsb
family: adsb
min_snr_db: 8

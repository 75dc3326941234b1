# 802.11a/g/n in a 20 MHz channel, found by the legacy preamble.
name: wifi
family: wifi
sample_rate: 20M
band: [-8.3M, 8.3M]
changes_channel: true
min_snr_db: 5

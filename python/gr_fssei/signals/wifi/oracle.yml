# The ORACLE data set: 802.11a played four times slower. It takes the wifi model.
name: oracle
family: wifi
sample_rate: 5M
band: [-2.075M, 2.075M]
changes_channel: true
min_snr_db: 5

"""Mode S replies and ADS-B squitters on 1090 MHz."""

"""Any on/off burst: OOK, FSK or PSK."""

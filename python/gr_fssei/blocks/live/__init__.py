"""Sources that run: radios, ZeroMQ streams and standard input."""

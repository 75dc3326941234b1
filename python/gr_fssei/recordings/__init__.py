"""Files and arrays to samples, rate, frequency and labels; SigMF out."""

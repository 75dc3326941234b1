"""The encoder, its bundle on disk, and its TorchScript runtime."""

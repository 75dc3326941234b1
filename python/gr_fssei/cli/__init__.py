"""The `fssei` command. It parses arguments, calls the library and prints."""

from gr_fssei.cli.app import main

__all__ = ["main"]

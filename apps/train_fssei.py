#!/usr/bin/env python3
"""The same as `fssei train`. It uses the `fssei` beside it, or in a checkout `./run`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    installed = (here / "fssei").exists()
    if installed or find_spec("gr_fssei") is None:
        launcher = str(here / "fssei" if installed else here.parent / "run")
        os.execv(launcher, [launcher, "train", *sys.argv[1:]])
    from gr_fssei.cli.app import run

    sys.exit(run(["train", *sys.argv[1:]]))

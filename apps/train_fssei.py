#!/usr/bin/env python3
"""The same as `fssei train`. In a checkout it uses the environment that `./run` sets up."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    if find_spec("gr_fssei") is None:
        launcher = str(Path(__file__).resolve().parents[1] / "run")
        os.execv(launcher, [launcher, "train", *sys.argv[1:]])
    from gr_fssei.cli.app import run

    sys.exit(run(["train", *sys.argv[1:]]))

"""Starts a generated flowgraph again in the Python that has gr-fssei and its libraries.

Companion runs a flowgraph with its own Python, which sees no virtual environment. Adding one to its
path would mix two NumPys. Installing the blocks adds the call to `switch` below.
"""

import os
import sys
from pathlib import Path
from typing import Any


def switch(python: str, prefix: str, site: str, importer: dict[str, Any]) -> None:
    """`site` is the folder that holds the package, which CMake may put outside the environment."""
    if "__file__" not in importer or "gnuradio.grc" in sys.modules:
        return  # Companion runs a block's imports while editing too, and must stay as it is
    if Path(sys.prefix).resolve() == Path(prefix).resolve():
        if site not in sys.path:
            sys.path.insert(0, site)
        return
    process = str(os.getpid())
    if not Path(python).exists() or os.environ.get("FSSEI_SWITCHED") == process:
        sys.exit(f"error: gr-fssei is no longer in {prefix}. Run `fssei install-grc` again.")
    os.execve(python, [python, *sys.orig_argv[1:]], os.environ | {"FSSEI_SWITCHED": process})

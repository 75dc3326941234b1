"""What lets the example flowgraphs run with no radio and no gallery of one's own."""

import sys
import tempfile
from pathlib import Path

from gr_fssei.learning.demo_fleet import record_demo
from gr_fssei.pipeline.enrolment import enroll

_FOLDER = Path("demo")


def make_demo_if_named(*paths: str) -> None:
    """Makes what `fssei demo --keep demo` does, if a path lies in that folder and it is missing."""
    if _FOLDER.exists() or not any(Path(path).parent == _FOLDER for path in paths):
        return
    print(f"Simulating five radios and a stranger into {_FOLDER.absolute()}.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix=".demo-", dir=".") as scratch:
        folder = Path(scratch, "demo")
        enroll(
            folder / "demo.gallery", record_demo(folder, 0).today, labels="folder", profile="wifi"
        )
        if not _FOLDER.exists():  # another example may have been quicker
            folder.rename(_FOLDER)

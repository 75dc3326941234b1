"""Putting the blocks where GNU Radio Companion finds them.

CMake runs it as `companion.py FOLDER INSTALLED_AT SITE`, so it has only the standard library.
"""

import re
import sys
from pathlib import Path

DEFINITIONS = Path(__file__).parent / "grc"
FOLDER = "fssei"
"""Below one of Companion's block paths."""
SWITCH = "fssei_environment.py"
_IMPORT = "        import gr_fssei.blocks"
_SITE = Path(__file__).parents[2]


def files_for(folder: Path, site: Path = _SITE) -> dict[str, str]:
    """Each file's contents, for blocks in `folder` that run in this Python, from `site`."""
    switch = f"runpy.run_path({_literal(folder / SWITCH)}, dict(importer=globals()))"
    files = {
        path.name: path.read_text().replace(_IMPORT, f"        import runpy; {switch}\n{_IMPORT}")
        for path in sorted(DEFINITIONS.glob("*.yml"))
    }
    arguments = ", ".join(map(_literal, (sys.executable, sys.prefix, site)))
    call = f"switch({arguments}, globals()['importer'])"
    files[SWITCH] = f"{(DEFINITIONS / SWITCH).read_text()}\n\n{call}\n"
    return files


def install(folder: Path, installed_at: Path | None = None, site: Path = _SITE) -> int:
    """Gives the number of blocks. Those of an earlier version are removed."""
    files = files_for((installed_at or folder).absolute(), site)
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("fssei_*.block.yml"):
        stale.unlink()
    for name, text in files.items():
        (folder / name).write_text(text)
    return sum(name.endswith(".block.yml") for name in files)


def _literal(path: object) -> str:
    """A Python string with no character that YAML or a Mako template would act on."""
    return "'" + re.sub(r"[^A-Za-z0-9/._-]", lambda char: f"\\U{ord(char[0]):08x}", str(path)) + "'"


if __name__ == "__main__":
    install(*map(Path, sys.argv[1:]))

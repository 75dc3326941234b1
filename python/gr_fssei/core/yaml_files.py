"""The YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from gr_fssei.core.errors import FsseiError


def read_yaml(path: Path, error_type: type[FsseiError]) -> Any:
    try:
        with path.open("rb") as file:
            return yaml.safe_load(file)
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise error_type(f"{path} cannot be read: {' '.join(str(error).split())}.") from error

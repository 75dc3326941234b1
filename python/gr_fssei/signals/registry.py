"""The families and profiles that exist. A family is a sub-package with a `family` module."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from gr_fssei.core.errors import ProfileError, first_problem
from gr_fssei.core.yaml_files import read_yaml
from gr_fssei.signals.family import Family
from gr_fssei.signals.profile import Profile

_HERE = Path(__file__).parent
FAMILIES = sorted(path.parent.name for path in _HERE.glob("*/family.py"))
SHIPPED_PROFILES = {path.stem: path for path in sorted(_HERE.glob("*/*.yml"))}


def family_of(profile: Profile) -> Family:
    return _family(profile.family)


def _family(name: str) -> Family:
    return import_module(f"{__package__}.{name}.family").FAMILY


def load_profile(name_or_path: str | os.PathLike[str]) -> Profile:
    """A shipped profile by its name, or a user's own by its path."""
    path = SHIPPED_PROFILES.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ProfileError(
            f"{name_or_path} is not a profile. "
            f"Use {' or '.join(SHIPPED_PROFILES)}, or the path of a YAML file."
        )
    return parse_profile(read_yaml(path, ProfileError), str(path))


def is_profile_file(path: str | os.PathLike[str]) -> bool:
    """By its name, for where a model's folder or a gallery may stand too."""
    return Path(path).suffix.lower() in (".yml", ".yaml")


def profile_as_yaml(profile: Profile) -> str:
    fields = profile.model_dump(mode="json", exclude_defaults=True)
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False)


class _Dumper(yaml.SafeDumper):
    """Writes a key to a line, and a list within brackets."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)


def parse_profile(fields: Any, origin: str) -> Profile:
    if not isinstance(fields, dict) or fields.get("family") not in FAMILIES:
        raise ProfileError(f"{origin} must name its family, one of {', '.join(FAMILIES)}.")
    try:
        return _family(fields["family"]).profile_type.model_validate(fields)
    except ValidationError as error:
        raise ProfileError(f"{origin} is not a valid profile: {first_problem(error)}.") from error

"""The blocks' parameters, as Companion and scripts give them."""

from pathlib import Path
from weakref import WeakValueDictionary

from gr_fssei.core.defaults import COMPUTE, Compute
from gr_fssei.core.errors import ModelError, UsageError
from gr_fssei.core.units import parse_hertz
from gr_fssei.gallery.store import Gallery
from gr_fssei.pipeline.galleries import Method, PathLike
from gr_fssei.signals.registry import SHIPPED_PROFILES, is_profile_file

_loaded: "WeakValueDictionary[tuple[str, str], Method]" = WeakValueDictionary()


def hertz(parameter: str, value: float | str | None) -> float | None:
    """None and 0 both leave a frequency unsaid."""
    try:
        number = parse_hertz(value) if isinstance(value, str) else float(value or 0)
    except (TypeError, ValueError):
        number = -1
    if not 0 <= number < 1e13:
        raise UsageError(f"{parameter} must be a frequency in Hz, such as 20e6, not {value!r}.")
    return number or None


def method_of(model: PathLike, compute: Compute = COMPUTE) -> Method:
    """From a shipped name, a profile's file, a model's folder or a gallery. Blocks share it."""
    path = Path(model)
    if str(model) in SHIPPED_PROFILES or is_profile_file(path):
        method = Method.chosen(model, None, compute)
    elif path.is_file():
        method = Method.stored(Gallery(path), Gallery(path).setup(), compute)
    elif str(model) and path.is_dir():
        method = Method.chosen(None, model, compute)
    else:
        raise ModelError(
            f"The model {str(model)!r} does not exist. Give {' or '.join(SHIPPED_PROFILES)}, "
            "a profile's YAML file, a model's folder, or a gallery."
        )
    return _loaded.setdefault((method.stamp, compute), method)

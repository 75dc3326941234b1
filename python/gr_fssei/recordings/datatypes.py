"""How complex samples are laid out in a file."""

import re
from dataclasses import dataclass

import numpy as np

from gr_fssei.core.burst import Samples


@dataclass(frozen=True, slots=True)
class Datatype:
    """Interleaved I and Q, each of the type `component`."""

    component: np.dtype
    channels: int = 1
    """How many are interleaved, sample by sample."""
    channel: int = 0
    """The one that is read."""

    @property
    def sample_bytes(self) -> int:
        return 2 * self.channels * self.component.itemsize

    def decode(self, data: bytes | memoryview) -> Samples:
        """Whole samples as complex64, with integers scaled to a full scale of 1."""
        count = 2 * self.channels * (len(data) // self.sample_bytes)
        components = np.frombuffer(data, self.component, count)
        if self.channels > 1:
            components = components.reshape(-1, self.channels, 2)[:, self.channel].ravel()
        if self.component.kind == "f":
            with np.errstate(over="ignore", invalid="ignore"):
                return components.astype(np.float32).view(np.complex64)
        full_scale = 2.0 ** (8 * self.component.itemsize - 1)
        if self.component.kind == "u":
            # Unsigned converters are centred between two codes: 127.5 for eight bits.
            components = components.astype(np.result_type(self.component, np.float32))
            components -= full_scale - 0.5
        return np.multiply(components, 1 / full_scale, dtype=np.float32).view(np.complex64)


def sigmf_datatype(name: str) -> Datatype | None:
    """The layout that a SigMF `core:datatype` names, or None if it is no complex type."""
    match = re.fullmatch(r"c(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", name)
    if not match:
        return None
    order = ">" if match[2] == "b" else "<"
    return Datatype(np.dtype(f"{order}{match[1][0]}{int(match[1][1:]) // 8}"))


RAW_FORMATS = {
    name: Datatype(np.dtype(code))
    for name, code in {
        "cu8": "u1",
        "cs8": "i1",
        "cs16": "<i2",
        "cf32": "<f4",
        "cf64": "<f8",
    }.items()
}

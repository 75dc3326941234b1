"""Runs an encoder as frozen TorchScript. `torch.jit` is used in this file alone."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

import numpy as np
import torch
from numpy.typing import NDArray

from gr_fssei.core.burst import Samples
from gr_fssei.core.defaults import Compute
from gr_fssei.core.errors import ModelError, UsageError
from gr_fssei.model.bundle import PROJECTION, Model
from gr_fssei.model.encoder import Encoder

# In samples. On the CPU, the most whose activations stay in the cache.
_BATCH = {"cpu": 5000, "cuda": 1 << 20}
_loaded: dict[tuple[str, str], "FrozenEncoder"] = {}


def choose_device(compute: Compute) -> str:
    if compute not in get_args(Compute):
        raise UsageError(f"compute must be one of {', '.join(get_args(Compute))}, not {compute}.")
    if compute == "cpu":
        return "cpu"
    if compute == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no CUDA card here. Use --compute cpu or --compute auto.")
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def one_thread() -> Iterator[None]:
    """Batches this small lose more to a thread pool than they gain, and it starves the detector."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _without_jit_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*torch.jit.*")
        yield


class FrozenEncoder:
    def __init__(self, encoder: Encoder, device: str) -> None:
        self.device = device
        self._width = encoder.specific_head.out_features
        with _without_jit_warnings():
            self.module = torch.jit.freeze(torch.jit.script(encoder.eval().to(device)))

    def to_bytes(self) -> bytes:
        """As a file that plain `torch.jit.load` runs."""
        file = io.BytesIO()
        with _without_jit_warnings():
            torch.jit.save(self.module, file)
        return file.getvalue()

    def embed(self, slices: Samples) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """`z_shared` and `z_spec` of z-scored slices."""
        outputs = np.empty((2, len(slices), self._width), np.float32)
        inputs, size = (
            torch.view_as_real(torch.from_numpy(slices)),
            max(_BATCH[self.device] // slices.shape[1], 4),
        )
        # The profiling executor would recompile for each new batch size, in the middle of a stream.
        with one_thread(), torch.inference_mode(), torch.jit.optimized_execution(False):
            for first in range(0, len(slices), size):
                shared, specific = self.module(inputs[first : first + size].to(self.device))
                outputs[0, first : first + size] = shared.cpu().numpy()
                outputs[1, first : first + size] = specific.cpu().numpy()
        return outputs[0], outputs[1]


def load_encoder(model: Model, compute: Compute) -> FrozenEncoder:
    """One copy for each model and device, shared by all who ask."""
    key = (model.digest, choose_device(compute))
    if key not in _loaded:
        _loaded[key] = FrozenEncoder(build_encoder(model), key[1])
    return _loaded[key]


def build_encoder(model: Model) -> Encoder:
    with torch.random.fork_rng(devices=[]):  # loading must not move a caller's seeded generator
        encoder = Encoder(model.card.architecture)
    weights = {
        name: torch.tensor(value) for name, value in model.tensors.items() if name != PROJECTION
    }
    try:
        encoder.load_state_dict(weights)
    except RuntimeError as error:
        raise ModelError(
            f"The weights of the model {model.name} do not fit its architecture."
        ) from error
    return encoder

"""From measured and conditioned bursts to fingerprints: the flaws, then the encoder's view."""

from dataclasses import replace

import numpy as np

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.defaults import Compute
from gr_fssei.gallery.prototypes import Fingerprints
from gr_fssei.model.bundle import PROJECTION, Model
from gr_fssei.signals.family import Analysis, Family
from gr_fssei.signals.registry import family_of
from gr_fssei.signals.zscore import zscore


class Fingerprinter:
    def __init__(self, model: Model, compute: Compute) -> None:
        from gr_fssei.model.runtime import load_encoder  # PyTorch loads only when it is needed

        self.family = family_of(model.profile)
        self._encoder = load_encoder(model, compute)
        self._projection = model.tensors[PROJECTION]
        self._encoder_alone = model.profile.raw_window is not None

    def embed(self, slices: Samples) -> Floats:
        """`z_spec` of each slice. `z_shared` goes no further."""
        return self._encoder.embed(zscore(slices))[1].astype(float)

    def fingerprints(self, analysis: Analysis, encoded: bool = True) -> Fingerprints:
        """Without `encoded` the encoder does not run, and its dimensions are missing."""
        shape = (len(analysis.slices), len(self._projection))
        embeddings = self.embed(analysis.slices) if encoded else np.full(shape, np.nan)
        return self.joined(measured(self.family, analysis), embeddings, analysis.slice_noise)

    def joined(self, flaws: Fingerprints, embeddings: Floats, slice_noise: Floats) -> Fingerprints:
        if self._encoder_alone:
            flaws = replace(flaws, values=np.full_like(flaws.values, np.nan))
        return join(flaws, np.einsum("be,ed->bd", embeddings, self._projection), slice_noise)


def measured(family: Family, analysis: Analysis) -> Fingerprints:
    """The part of each fingerprint that needs no encoder."""
    values, sigmas = analysis.values.copy(), analysis.sigmas.copy()
    relative = [flaw.relative for flaw in family.flaws]
    sigmas[:, relative] /= values[:, relative]
    with np.errstate(invalid="ignore", divide="ignore"):
        values[:, relative] = np.log(values[:, relative])
    values -= values[:, :1] * [flaw.follows_carrier for flaw in family.flaws]
    return Fingerprints(values, sigmas**2, analysis.modulations)


def join(flaws: Fingerprints, projected: Floats, slice_noise: Floats) -> Fingerprints:
    noise = np.broadcast_to(slice_noise[:, None], projected.shape)
    values, variances = np.hstack([flaws.values, projected]), np.hstack([flaws.variances, noise])
    missing = ~(np.isfinite(values) & np.isfinite(variances))
    values[missing] = variances[missing] = np.nan
    return Fingerprints(values, variances, flaws.modulations)


def flaws_of(family: Family, fingerprint: Floats) -> Floats:
    """The measured part of a fingerprint, back in physical units."""
    values = fingerprint[: len(family.flaws)].astype(float)
    values += values[0] * np.array([flaw.follows_carrier for flaw in family.flaws])
    relative = [flaw.relative for flaw in family.flaws]
    values[relative] = np.exp(values[relative])
    return values


def name_flaws(family: Family, values: list[float], carrier_known: bool) -> dict[str, float]:
    """Leaves out what is missing, and a ppm figure where no carrier is known to refer it to."""
    named = {
        flaw.name: round(value, 4)
        for flaw, value in zip(family.flaws, values, strict=True)
        if value == value
    }
    if not carrier_known:
        named.pop("cfo_ppm", None)
    return named

"""A profile of the generic family, learned from captures of a signal."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gr_fssei.core.burst import Floats, Sighting
from gr_fssei.core.errors import ErrorHandler, RecordingError, raise_error
from gr_fssei.core.text import counted
from gr_fssei.pipeline.detection import find_all, reasons_unusable, tuned_like
from gr_fssei.recordings.recording import Hints, Recording
from gr_fssei.recordings.sources import Sources, open_usable
from gr_fssei.signals.generic.levels import levels_of
from gr_fssei.signals.generic.profile import MAX_SECONDS, GenericProfile, Sync
from gr_fssei.signals.generic.pulses import find_pulses
from gr_fssei.signals.generic.sync import find_sync
from gr_fssei.signals.generic.timing import AGREEING_SHARE, longest_inner_gap, runs_of, shared_runs
from gr_fssei.signals.generic.tone_share import is_bare_carrier
from gr_fssei.signals.registry import family_of, load_profile, parse_profile, profile_as_yaml

_MIN_BURSTS, _MAX_BURSTS, _MAX_SAMPLES = 4, 400, 1 << 23
_WIDEST_GAP_S = 0.1  # the first look joins all that is closer than this
_PULSES_TRIED = 8
_GAP_MARGIN = 1.5
_LENGTH_MARGIN = 4


@dataclass(frozen=True, slots=True)
class LearnedProfile:
    profile: GenericProfile
    modulation: str
    sightings: list[Sighting]
    """The bursts of that modulation."""
    lengths_s: Floats
    bandwidths_hz: Floats
    gaps_s: Floats
    """Between any two pulses, within a burst or not."""
    levels: list[Floats]
    """Of each burst, from its sync sequence on, or from its start where it has none."""
    synced: int
    """How many bursts have the sync sequence."""

    def to_yaml(self) -> str:
        return profile_as_yaml(self.profile)


def learn_profile(
    sources: Sources,
    *,
    name: str = "learned",
    sync: bool = True,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    format: str | None = None,
    channel: int | None = None,
    carrier: float | None = None,
    on_error: ErrorHandler = raise_error,
) -> LearnedProfile:
    """Find the length, band, gaps and sync sequence of the commonest kind of burst."""
    hints = Hints(sample_rate, center_frequency, format, channel)
    recordings = open_usable(sources, hints, on_error)
    base = tuned_like(load_profile("generic"), recordings[0], carrier)
    assert isinstance(base, GenericProfile) and base.sample_rate
    rate, family = base.sample_rate, family_of(base)
    gaps_s, gap_s = _gaps(_first(recordings, base, _WIDEST_GAP_S, on_error), base)

    found = list(_first(recordings, base, gap_s, lambda error: None))  # each is named already
    analysis = family.analyse([sighting.burst for sighting in found])
    usable = np.array([not reason for reason in reasons_unusable(found, analysis, base)], bool)
    kinds = Counter(analysis.modulations[usable].tolist())
    kind, count = kinds.most_common(1)[0] if kinds else (0, 0)
    if count < _MIN_BURSTS:
        raise RecordingError(
            f"The sources have {counted(count, 'usable burst')} of one kind, and a profile needs "
            f"{_MIN_BURSTS}. Record longer or closer. Wi-Fi and ADS-B have profiles of their own."
        )
    rows, modulation = (
        np.flatnonzero(usable & (analysis.modulations == kind)),
        family.modulations[kind],
    )
    sightings, bands = [found[row] for row in rows], analysis.band_hz[rows]
    lengths_s = np.array(
        [(s.end_offset - s.start_offset) / s.segment.sample_rate for s in sightings]
    )
    template, levels, synced = _sync(sightings, modulation, rate, sync)

    edges = np.floor(np.quantile(bands[:, 0], 0.1)), np.ceil(np.quantile(bands[:, 1], 0.9))
    longest_s = max(_LENGTH_MARGIN * np.quantile(lengths_s, 0.9), _LENGTH_MARGIN * gap_s)
    learned = {
        "name": name,
        "band": np.clip(edges, -rate / 2, rate / 2).tolist(),
        "gap_s": gap_s,
        "max_burst_s": _rounded(min(longest_s, MAX_SECONDS)),
        "sync": template,
    }
    profile = parse_profile(base.model_dump() | learned, "What was learned")
    assert isinstance(profile, GenericProfile)
    widths = bands[:, 1] - bands[:, 0]
    return LearnedProfile(profile, modulation, sightings, lengths_s, widths, gaps_s, levels, synced)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _first(
    recordings: list[Recording], base: GenericProfile, gap_s: float, on_error: ErrorHandler
) -> Iterator[Sighting]:
    """A share from each recording, so that many devices are heard and memory is bounded."""
    profile = base.model_copy(update={"gap_s": gap_s})
    chosen = recordings[:: -(-len(recordings) // _MAX_BURSTS)]
    for recording in chosen:
        samples = 0
        for count, sighting in enumerate(find_all([recording], profile, None, on_error), 1):
            yield sighting
            samples += sighting.burst.samples.size
            if len(chosen) * max(count / _MAX_BURSTS, samples / _MAX_SAMPLES) >= 1:
                break


def _gaps(sightings: Iterator[Sighting], base: GenericProfile) -> tuple[Floats, float]:
    """The gaps between all pulses, and the gap that ends a burst."""
    pulses, bare = [], []
    for sighting in sightings:
        if train := find_pulses(sighting.burst):
            rate, origin = sighting.burst.sample_rate, sighting.burst.sync
            start_s = sighting.start_offset / sighting.segment.sample_rate
            place, edges = (sighting.source, sighting.segment), np.c_[train.rises, train.falls]
            pulses += [(place, rise, fall) for rise, fall in start_s + (edges - origin) / rate]
            tried = edges[:_PULSES_TRIED].astype(int)
            bare.append(np.mean([is_bare_carrier(train.samples[a:b]) for a, b in tried]))
    pairs = pairwise(pulses)
    gaps = np.array([rise - fall for (a, _, fall), (b, rise, _) in pairs if a == b and rise > fall])
    if not gaps.size:
        return gaps, base.gap_s
    if np.mean(bare) > 0.5:  # the data is in the timing, so a burst is a train of pulses
        return gaps, _rounded(min(_GAP_MARGIN * longest_inner_gap(gaps), _WIDEST_GAP_S))
    # Each pulse is a packet. Shorter gaps than the averaging are fades, or changes of phase.
    apart = gaps[gaps > _LENGTH_MARGIN * base.average_s]
    return gaps, _rounded(
        min(np.quantile(apart, 0.1) / 2, base.gap_s) if apart.size else base.gap_s
    )


def _sync(
    sightings: list[Sighting], modulation: str, rate: float, wanted: bool
) -> tuple[Sync | None, list[Floats], int]:
    """The template, each burst's levels from it on, and how many have it."""
    trains = [train for sighting in sightings if (train := find_pulses(sighting.burst))]
    levels = [levels_of(train, modulation) for train in trains]
    rises = [int(train.rises[0]) for train in trains]
    starts, runs = zip(*map(runs_of, levels), strict=True)
    if wanted and (shared := shared_runs(runs)).size:
        lead = np.median(np.subtract(starts, rises))
        sync = Sync.model_validate(
            {
                "modulation": modulation,
                "runs_us": np.round(1e6 * shared / rate, 1).tolist(),
                "within_s": _rounded((max(lead, 0) + np.abs(shared).sum() / 2) / rate),
            }
        )
        places = [find_sync(row, at, sync, rate) for row, at in zip(levels, rises, strict=True)]
        synced = sum(place is not None for place in places)
        if synced >= AGREEING_SHARE * len(levels):
            aligned = zip(levels, places, rises, strict=True)
            return sync, [row[rise if at is None else at :] for row, at, rise in aligned], synced
    return None, [row[rise:] for row, rise in zip(levels, rises, strict=True)], 0

"""The enrolled bursts in a gallery. Opening a gallery never reads them."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from gr_fssei.core.burst import Burst, Floats, FrontEnd, Indices, Samples, Sighting
from gr_fssei.gallery.receivers import as_stored

_FULL_SCALE = 32767


@dataclass(slots=True)
class Capture:
    """The bursts of one device in one recording."""

    source: str
    receiver: str | None
    offset_ppm: float
    """The receiver's, as far as the gallery is calibrated for it."""
    sightings: list[Sighting]


def quotas(sizes: Sequence[int], cap: int) -> list[int]:
    """How many bursts each capture keeps. The largest give way first, then the oldest."""
    level = 0
    while level < max(sizes, default=0) and sum(min(size, level + 1) for size in sizes) <= cap:
        level += 1
    kept = [min(size, level) for size in sizes]
    spare = cap - sum(kept)
    for index in reversed(range(len(sizes))):
        if spare and sizes[index] > level:
            kept[index] += 1
            spare -= 1
    return kept


def add_capture(
    database: sqlite3.Connection, device: int, capture: Capture
) -> tuple[int, list[int]]:
    """Store the bursts that are new. Gives the capture's id, and the owner of each repeat."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    source, receiver = (text and as_stored(text) for text in (capture.source, capture.receiver))
    (capture_id,) = database.execute(
        "INSERT INTO captures VALUES (NULL, ?, ?, ?, ?, ?, 0) RETURNING id",
        (device, source, receiver, capture.offset_ppm, now),
    ).fetchone()
    owners = []
    for sighting in capture.sightings:
        burst = sighting.burst
        scale, samples = _pack(burst.samples)
        context = (None, None) if burst.context is None else _pack(burst.context)
        digest = hashlib.blake2b(samples, digest_size=16).digest()
        owner = database.execute(
            "SELECT device FROM bursts JOIN captures ON captures.id = capture WHERE digest = ?",
            (digest,),
        ).fetchone()
        if owner:
            owners.append(owner[0])
            continue
        place = (
            capture_id,
            digest,
            sighting.start_offset,
            sighting.segment.time_at(sighting.start_offset),
        )
        dc = burst.receiver_dc
        facts = (burst.sample_rate, burst.sync, burst.noise_power, dc.real, dc.imag, burst.carrier)
        database.execute(
            "INSERT INTO bursts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, *facts, burst.clipped_share, scale, samples, *context),
        )
    return capture_id, owners


def apply_cap(database: sqlite3.Connection, device: int, cap: int) -> dict[int, int]:
    """Thin a device's captures to the cap. Gives how many bursts each capture keeps."""
    sizes = dict(
        database.execute(
            "SELECT id, (SELECT count(*) FROM bursts WHERE capture = captures.id) FROM captures "
            "WHERE device = ? ORDER BY id",
            (device,),
        )
    )
    kept = dict(zip(sizes, quotas(list(sizes.values()), cap), strict=True))
    for capture, count in kept.items():
        database.execute(
            "DELETE FROM bursts WHERE id IN "
            "(SELECT id FROM bursts WHERE capture = ? ORDER BY id LIMIT -1 OFFSET ?)",
            (capture, count),
        )
        database.execute("UPDATE captures SET bursts = ? WHERE id = ?", (count, capture))
    database.execute("DELETE FROM captures WHERE device = ? AND bursts = 0", (device,))
    return kept


def read_bursts(database: sqlite3.Connection, device: int) -> tuple[list[Burst], Indices, Floats]:
    """A device's bursts, with each one's capture and its receiver's offset."""
    bursts, captures, offsets = [], [], []
    front_ends: defaultdict[int, FrontEnd] = defaultdict(FrontEnd)
    for (
        capture,
        offset,
        rate,
        sync,
        noise,
        dc_i,
        dc_q,
        carrier,
        clipped,
        *packed,
    ) in database.execute(
        "SELECT capture, offset_ppm, sample_rate, sync, noise_power, dc_i, dc_q, carrier, "
        "clipped_share, scale, samples, context_scale, context "
        "FROM bursts JOIN captures ON captures.id = capture WHERE device = ? ORDER BY bursts.id",
        (device,),
    ):
        samples, context = _unpack(*packed[:2]), _unpack(*packed[2:]) if packed[3] else None
        facts = (rate, sync, noise, complex(dc_i, dc_q), carrier, clipped)
        bursts.append(Burst(samples, *facts, context, front_ends[capture]))
        captures.append(capture)
        offsets.append(offset)
    return bursts, np.array(captures, np.int64), np.array(offsets)


def _pack(samples: Samples) -> tuple[float, bytes]:
    values = samples.view(np.float32)
    scale = float(np.abs(values).max()) / _FULL_SCALE
    return scale, np.rint(values / scale).astype("<i2").tobytes()


def _unpack(scale: float, data: bytes) -> Samples:
    return np.multiply(np.frombuffer(data, "<i2"), scale, dtype=np.float32).view(np.complex64)

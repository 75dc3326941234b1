"""Tells a burst's modulation, and keeps apart the packets of two transmitters in it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gr_fssei.core.burst import Floats
from gr_fssei.signals.generic.estimates import (
    MIN_OWN_SHARE,
    MIN_PULSES,
    Estimates,
    estimate_fsk,
    estimate_ook,
    estimate_psk,
)
from gr_fssei.signals.generic.pulses import PulseTrain
from gr_fssei.signals.generic.tones import Runs, find_runs, unwrapped_phase

_MIN_PACKET_S = 1.5e-3
_MAX_PACKETS = 8
_SAME_CARRIER_HZ = 250  # one transmitter moves less from packet to packet
_SAME_CARRIER_SIGMAS = 6


class Reading(NamedTuple):
    train: PulseTrain
    modulation: str
    found: Estimates
    phase: Floats
    runs: Runs | None


def read_train(train: PulseTrain, sample_rate: float) -> Reading:
    """Of the longest packet's transmitter. If much is another's, it is marked as collided."""
    whole, lengths = _read(train), train.falls - train.rises
    packets = np.argsort(-lengths, kind="stable")[:_MAX_PACKETS]
    packets = packets[lengths[packets] > _MIN_PACKET_S * sample_rate]
    if not packets.size or lengths.size < 2:
        return whole
    # A train of plain pulses sorts them by carrier itself.
    if whole.modulation == "ook" and lengths.size >= MIN_PULSES and packets.size > 2:
        return whole
    first, *others = (_read(_part(train, packet[None])) for packet in packets)
    if first.modulation == "ook" and lengths.size >= MIN_PULSES:
        return whole
    slack = 2 * np.pi * _SAME_CARRIER_HZ / sample_rate
    foreign = packets[[False, *(not _same(first, other, slack) for other in others)]]
    if not foreign.size and whole.modulation == first.modulation:
        return whole
    own = np.setdiff1d(packets, foreign)
    reading = first if own.size == 1 else _read(_part(train, own))
    collided = lengths[own].sum() < MIN_OWN_SHARE * lengths[packets].sum()
    return reading._replace(found=replace(reading.found, collided=bool(collided)))


def _part(train: PulseTrain, pulses: np.ndarray) -> PulseTrain:
    return replace(train, rises=train.rises[pulses], falls=train.falls[pulses])


def _same(one: Reading, other: Reading, slack: float) -> bool:
    (first, first_error), (second, second_error) = one.found.carrier, other.found.carrier
    allowed = slack + _SAME_CARRIER_SIGMAS * np.hypot(first_error, second_error)
    return one.modulation == other.modulation and abs(first - second) < allowed


def _read(train: PulseTrain) -> Reading:
    phase = unwrapped_phase(train.narrow, *train.interiors())
    runs = find_runs(train, phase)
    if found := runs and estimate_fsk(phase, runs):
        return Reading(train, "fsk", found, phase, runs)
    if found := estimate_ook(train, phase):
        return Reading(train, "ook", found, phase, None)
    return Reading(train, "psk", estimate_psk(train), phase, None)

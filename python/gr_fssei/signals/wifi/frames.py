"""Valid 802.11a frames, from bytes to subcarriers."""

import zlib

import numpy as np
from numpy.typing import NDArray

from gr_fssei.signals.wifi import ofdm
from gr_fssei.signals.wifi.ofdm import Spectrum

Bits = NDArray[np.uint8]

_SCRAMBLER = ofdm.scrambler_sequence()


def random_frames(
    count: int, length: int, rate_mbps: int, rng: np.random.Generator, address: int = 0
) -> Spectrum:
    """The SIGNAL and data symbols of `count` data frames of `length` bytes, FCS included."""
    rate_bits, bits_per_subcarrier, bits_per_symbol = ofdm.RATES[rate_mbps]
    header = (
        [rate_bits >> (3 - n) & 1 for n in range(4)] + [0] + [length >> n & 1 for n in range(12)]
    )
    header += [sum(header) & 1] + [0] * ofdm.TAIL_BITS
    signal = _modulate(np.tile(np.array(header, np.uint8), (count, 1)), 1, 24)

    bodies = [b"\x08\x00" + rng.bytes(length - 6) for _ in range(count)]
    bodies = [(b[:10] + address.to_bytes(6, "big") + b[16:])[: length - 4] for b in bodies]
    octets = b"".join(body + zlib.crc32(body).to_bytes(4, "little") for body in bodies)
    tail = ofdm.SERVICE_BITS + 8 * length
    symbols = -(-(tail + ofdm.TAIL_BITS) // bits_per_symbol)
    bits = np.zeros((count, symbols * bits_per_symbol), np.uint8)
    bits[:, ofdm.SERVICE_BITS : tail] = np.unpackbits(
        np.frombuffer(octets, np.uint8).reshape(count, length), axis=1, bitorder="little"
    )
    bits ^= _SCRAMBLER[(rng.integers(127, size=(count, 1)) + np.arange(bits.shape[1])) % 127]
    bits[:, tail : tail + ofdm.TAIL_BITS] = 0

    spectra = np.concatenate(
        [signal, _modulate(bits, bits_per_subcarrier, bits_per_symbol)], axis=1
    )
    polarity = np.resize(ofdm.PILOT_POLARITY, 1 + symbols)
    spectra[:, :, ofdm.PILOT_BINS] = np.outer(polarity, ofdm.PILOT_VALUES)
    return spectra


def _modulate(bits: Bits, bits_per_subcarrier: int, bits_per_symbol: int) -> Spectrum:
    count, size = bits.shape
    history = np.pad(bits, ((0, 0), (6, 0)))
    coded = np.zeros((count, size, 2), np.uint8)
    for output, taps in enumerate(ofdm.CODE_POLYNOMIALS):
        for bit in range(7):
            if taps >> bit & 1:
                coded[:, :, output] ^= history[:, bit : bit + size]
    places = ofdm.coded_places(bits_per_subcarrier, bits_per_symbol)
    sent = coded.reshape(count, -1, 2 * bits_per_symbol)[:, :, places]

    axis_bits = max(bits_per_subcarrier // 2, 1)
    gray = sent.reshape(count, -1, 48, bits_per_subcarrier // axis_bits, axis_bits)
    index = np.bitwise_xor.accumulate(gray, axis=-1) @ (1 << np.arange(axis_bits)[::-1])
    levels = 2.0 * index - ((1 << axis_bits) - 1)
    spectra = np.zeros((*levels.shape[:2], ofdm.FFT_SIZE), complex)
    if bits_per_subcarrier == 1:
        spectra[:, :, ofdm.DATA_BINS] = levels[..., 0]
    else:
        scale = (1.5 / ((1 << bits_per_subcarrier) - 1)) ** 0.5
        spectra[:, :, ofdm.DATA_BINS] = scale * (levels[..., 0] + 1j * levels[..., 1])
    return spectra

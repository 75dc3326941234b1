"""The transmitter address of a whole 802.11a/g frame, or of a single-stream 20 MHz 802.11n one."""

import zlib

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.wifi import coding, ofdm
from gr_fssei.signals.wifi.header import BACKOFF, SIGNAL_START, read_signal_field, read_symbol
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, LONG_START, SUBCARRIER, Spectrum, power

Octets = NDArray[np.uint8]

SHORTEST = 20
"""In bytes, of a frame that names its transmitter. An ACK or a CTS has 14."""
_HT_LONG_START = SIGNAL_START + 4 * ofdm.SYMBOL
_HT_SIZES = np.array(ofdm.HT_RATES)
_CONTROL_WRAPPER = 0x74
_DELIMITER = 0x4E
_TRACKING = 0.06  # of the way to each symbol's channel


def transmitter_address(samples: Samples, start: int, dc: complex, offset: float) -> str | None:
    """None unless the FCS holds. `samples` reaches to the frame's end, if the source does."""
    octets, aggregated = _read_octets(samples, start, dc, offset)
    data = octets.tobytes()
    for frame in _subframes(data) if aggregated else [data]:
        sound = zlib.crc32(frame[:-4]).to_bytes(4, "little") == frame[-4:]
        if sound and len(frame) >= SHORTEST and frame[0] != _CONTROL_WRAPPER:
            # A transmitter is never a group, so that bit signals other things.
            return bytes([frame[10] & 0xFE, *frame[11:16]]).hex(":")
    return None


def _subframes(data: bytes) -> list[bytes]:
    """Of an A-MPDU. Each follows a delimiter with its length, on a boundary of four bytes."""
    places = (n for n in range(0, len(data) - 4, 4) if data[n + 3] == _DELIMITER)
    return [data[n + 4 :][: int.from_bytes(data[n : n + 2], "little") >> 4] for n in places]


@vector_kernel
def _channel(spectrum: Spectrum, known: Spectrum) -> Spectrum:
    """Averaged with the neighbouring subcarriers, along the slope of the channel's delay."""
    raw, channel, slope = spectrum * known, np.zeros(FFT_SIZE, np.complex128), 1e-300 + 0j
    for k in range(FFT_SIZE):
        slope += raw[k] * raw[k - 1].conjugate()
    slope /= abs(slope)
    for k in range(FFT_SIZE):
        channel[k], above = raw[k], (k + 1) % FFT_SIZE
        if known[k] and known[k - 1] and known[above]:
            channel[k] = 0.6 * raw[k] + 0.2 * (raw[k - 1] * slope + raw[above] * slope.conjugate())
    return channel


@vector_kernel
def _read_field(
    samples: Samples,
    start: int,
    dc: complex,
    offset: float,
    channel: Spectrum,
    times: NDArray[np.int64],
    first_polarity: int,
    bits: int,
    bits_per_symbol: int,
    rotated: bool,
) -> Octets:
    """The decoded bits of the symbols at `times`. Phase, clock and channel follow the decisions."""
    high_throughput = bits_per_symbol % 26 == 0
    bins = ofdm.HT_DATA_BINS if high_throughput else ofdm.DATA_BINS
    points, spectrum = np.zeros((times.size, FFT_SIZE), np.complex128), np.empty_like(channel)
    half, levels = coding.half_spacing(bits), 1 << (bits + 1) // 2
    channel, decided = channel.copy(), np.zeros_like(channel)
    strength = np.abs(channel) ** 2
    phase, tilt, clock = 0j, 0.0, 0.0
    for row, time in enumerate(times):
        read_symbol(samples, start, time, dc, offset, spectrum)
        tilt += clock
        ofdm.turn(spectrum, -tilt)
        pilots = phase * (4 * strength.mean())
        for index, k in enumerate(ofdm.PILOT_BINS):
            value = ofdm.PILOT_VALUES[(index + row * high_throughput) % 4]
            decided[k] = value * ofdm.PILOT_POLARITY[(first_polarity + row) % 127]
            pilots += spectrum[k] * (channel[k] * decided[k]).conjugate()
        undo = pilots.conjugate() * (1 / (abs(pilots) + 1e-300))
        fit, tilted, inertia = 0j, 0j, 1e-300
        for k in bins:
            point = spectrum[k] * undo * channel[k].conjugate() * (1 / (power(channel[k]) + 1e-300))
            points[row, k] = point * (-1j if rotated else 1 + 0j)
            real = coding.nearest_level(points[row, k].real, half, levels)
            imag = coding.nearest_level(point.imag, half, levels) if bits > 1 else 0.0
            decided[k] = 1j * real if rotated else complex(real, imag)
            product = point * decided[k].conjugate() * strength[k]
            fit += product
            tilted += product * SUBCARRIER[k]
            inertia += power(decided[k]) * strength[k] * SUBCARRIER[k] ** 2
        rest = fit.conjugate() * (1 / (abs(fit) + 1e-300))
        phase, slip = (undo * rest).conjugate(), (tilted * rest).imag / inertia
        tilt, clock = tilt + 0.3 * slip, clock + 0.02 * slip
        for k in bins:
            points[row, k] *= rest
            error = spectrum[k] * undo * rest - channel[k] * decided[k]
            channel[k] += _TRACKING * error * decided[k].conjugate()
    soft = coding.soft_bits(points, strength + 1e-300, bits, bits_per_symbol)
    return coding.viterbi(soft, False)[0] >> np.uint8(6)


@vector_kernel
def _number(bits: Octets, first: int, count: int) -> int:
    value = 0
    for n in range(count):
        value += int(bits[first + n]) << n
    return value


@vector_kernel
def _read_octets(samples: Samples, start: int, dc: complex, offset: float) -> tuple[Octets, bool]:
    """The frame's bytes, and whether they are an aggregate. None if it is of another kind."""
    nothing = np.empty(0, np.uint8), False
    header = read_signal_field(samples, start, dc, offset)
    bits, size, length, symbols = header
    room = samples.size - start - FFT_SIZE  # the last time at which a symbol can be read
    if (length < SHORTEST and size != 24) or symbols < 2 or room < SIGNAL_START + 2 * ofdm.SYMBOL:
        return nothing
    first, second = np.empty(FFT_SIZE, np.complex128), np.empty(FFT_SIZE, np.complex128)
    read_symbol(samples, start, LONG_START, dc, offset, first)
    read_symbol(samples, start, LONG_START + FFT_SIZE, dc, offset, second)
    channel = _channel((first + second) / 2, ofdm.LONG_SPECTRUM)
    times, polarity, aggregated = SIGNAL_START + ofdm.SYMBOL * (1 + np.arange(symbols)), 1, False

    lean = 0j
    if size == 24 and symbols >= 4 and room >= _HT_LONG_START:  # 802.11n poses as 6 Mb/s
        read_symbol(samples, start, times[0], dc, offset, first)
        matched = first * channel.conj()
        pilots = np.sum(matched[ofdm.PILOT_BINS] * ofdm.PILOT_VALUES)
        lean = np.sum((matched[ofdm.DATA_BINS] * pilots.conjugate()) ** 2)
    if lean.real < 0:
        signal = _read_field(samples, start, dc, offset, channel, times[:2], 1, 1, 24, True)
        mcs, length, aggregated = _number(signal, 0, 8), _number(signal, 8, 16), signal[27] > 0
        if mcs > 7 or _number(signal, 28, 3) or _number(signal, 32, 2):  # 40 MHz, STBC or LDPC
            return nothing
        bits, size = _HT_SIZES[mcs]
        period = FFT_SIZE + (8 if signal[31] else ofdm.PREFIX)
        symbols = -(-(ofdm.SERVICE_BITS + 8 * length + ofdm.TAIL_BITS) // size)
        # A short guard leaves less room, so its symbols are read a little later.
        late = 2 * int(signal[31])
        times, polarity = _HT_LONG_START + late + period * (1 + np.arange(symbols)), 3
        read_symbol(samples, start, _HT_LONG_START + late, dc, offset, first)
        channel = _channel(first, ofdm.HT_LONG_SPECTRUM)
    if length < SHORTEST or times[-1] - BACKOFF > room:
        return nothing

    data = _read_field(samples, start, dc, offset, channel, times, polarity, bits, size, False)
    # The first seven bits were zeros, so they show the scrambler's state.
    scrambler = np.empty(127, np.uint8)
    scrambler[:7] = data[:7]
    for n in range(7, 127):
        scrambler[n] = scrambler[n - 7] ^ scrambler[n - 4]
    octets = np.zeros(length, np.uint8)
    for n in range(8 * length):
        place = ofdm.SERVICE_BITS + n
        octets[n >> 3] |= (data[place] ^ scrambler[place % 127]) << (n & 7)
    return octets, aggregated

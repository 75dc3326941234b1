"""Finds frames by their preamble: the short field triggers, and the long field confirms.

Every decision is a function of the samples around a fixed grid of blocks, so chunks change nothing.
"""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.burst import Floats, Samples
from gr_fssei.core.jit import vector_kernel
from gr_fssei.signals.buffer import SampleBuffer
from gr_fssei.signals.family import Span
from gr_fssei.signals.wifi import ofdm, short_field
from gr_fssei.signals.wifi.address import transmitter_address
from gr_fssei.signals.wifi.header import read_signal_field, read_training
from gr_fssei.signals.wifi.ofdm import FFT_SIZE, LONG_START, power

MARGIN = 16
_BLOCK = 32
_RIVALS = 3  # a trigger is the best within this many blocks on each side
_SEARCH = 64  # the frame starts within this many samples of its trigger
_DC_BLOCKS = 64
_HISTORY = _DC_BLOCKS * _BLOCK + 2 * _SEARCH
_LONGEST = ofdm.HEADER + ofdm.MAX_DATA_SYMBOLS * ofdm.SYMBOL
_LOOKAHEAD = _SEARCH + _LONGEST + MARGIN + _BLOCK

_TRIGGER = 0.27  # a clean short field gives 0.8
_MIN_MATCH = 0.3  # the share of each long symbol's energy that four neighbouring paths explain
_MIN_REPETITION = 0.35
_LONG_SYMBOL = ofdm.preamble_waveform()[LONG_START : LONG_START + FFT_SIZE].copy()


class WifiDetector:
    def __init__(self, ready_cut: bool) -> None:
        self._owes_a_frame = ready_cut
        self._position = -_SEARCH  # the first block not yet tried
        self._last_start = -float(ofdm.PREAMBLE)
        self._unfinished: list[tuple[Span, int, float]] = []  # each with its start and its offset

    @property
    def needed_from(self) -> int:
        return min([self._position - _HISTORY, *(s.keep_start for s, _, _ in self._unfinished[:1])])

    def scan(self, buffer: SampleBuffer, final: bool) -> list[Span]:
        if (
            final
            and self._owes_a_frame
            and short_field.SHORTEST <= buffer.end <= short_field.LONGEST
        ):
            noise = float(np.var(buffer.between(48, 136) - buffer.between(64, 152))) / 2
            return [Span(0, buffer.end, 0, buffer.end, noise, 0j)]
        self._find(buffer, final)
        spans = []
        for span, first, offset in self._unfinished:
            if span.end + MARGIN > buffer.end and not final:
                break  # its address needs all of it, and later frames keep their turn
            frame = buffer.padded(first - MARGIN, min(span.end + MARGIN, buffer.end))
            address = transmitter_address(frame, MARGIN, span.receiver_dc, offset)
            spans.append(span._replace(claimed_id=address))
        del self._unfinished[: len(spans)]
        if final and self._owes_a_frame and buffer.end <= _LONGEST:
            spans.append(Span(0, buffer.end, 0, 0, 0.0, 0j, "no preamble"))
        return spans

    def _find(self, buffer: SampleBuffer, final: bool) -> None:
        blocks = (buffer.end - self._position - (0 if final else _LOOKAHEAD)) // _BLOCK
        if blocks <= 0:
            return
        origin = self._position - _HISTORY
        self._position += blocks * _BLOCK
        window = buffer.padded(origin, self._position + _LOOKAHEAD)
        for start, fraction, length, noise, *dc, offset in _find_frames(window, blocks).tolist():
            first = origin + int(start)
            if first - self._last_start < ofdm.PREAMBLE // 2:
                continue
            self._last_start, self._owes_a_frame = first, False
            # A frame is as good as its preamble: the symbols after it only add precision.
            cut_off = first < -MARGIN or first + ofdm.PREAMBLE - MARGIN > buffer.end
            held_end = first + min(int(length), _LONGEST)
            end = first + int(length) if held_end <= buffer.end else buffer.end
            kept, defect = (first - MARGIN, held_end + MARGIN), "cut off" if cut_off else None
            span = Span(first + fraction, end, *kept, noise, complex(*dc), defect)
            self._unfinished.append((span, first, offset))


@vector_kernel
def _block_sums(values: NDArray[np.float32], blocks: int) -> NDArray[np.float32]:
    """Rows: each block's energy, then its correlation (real, imaginary) at lags 16 and 8."""
    sums = np.empty((5, blocks), np.float32)
    for block in range(blocks):
        now = values[2 * _BLOCK * block :]
        energy = real16 = imag16 = real8 = imag8 = np.float32(0)
        for n in range(_BLOCK):
            i, q = now[2 * n], now[2 * n + 1]
            energy += i * i + q * q
            real16 += now[2 * n + 32] * i + now[2 * n + 33] * q
            imag16 += now[2 * n + 33] * i - now[2 * n + 32] * q
            real8 += now[2 * n + 16] * i + now[2 * n + 17] * q
            imag8 += now[2 * n + 17] * i - now[2 * n + 16] * q
        sums[0, block], sums[1, block], sums[2, block] = energy, real16, imag16
        sums[3, block], sums[4, block] = real8, imag8
    return sums


@vector_kernel
def _short_field_metric(sums: NDArray[np.float32]) -> Floats:
    """Rows: the squared strength of a 16-sample period from each block on, and its correlation.

    DC or a tone repeats at every lag, but the short field is uncorrelated at lag 8. So the
    correlation at lag 8 measures the tone, and its share is taken out.
    """
    count = sums.shape[1] - 4
    metric = np.empty((3, count))
    totals = np.empty((5, count))
    for row in range(5):
        part, total = sums[row], totals[row]
        for b in range(count):
            total[b] = part[b] + part[b + 1] + part[b + 2] + part[b + 3]
    for b in range(count):
        energy, real8, imag8 = totals[0, b] + sums[0, b + 4], totals[3, b], totals[4, b]
        tone = np.sqrt(real8 * real8 + imag8 * imag8) + 1e-100
        real = totals[1, b] - (real8 * real8 - imag8 * imag8) / tone
        imag = totals[2, b] - 2 * real8 * imag8 / tone
        scale = max(energy - tone, 0.05 * energy) + 1e-100
        metric[0, b] = (real * real + imag * imag) / (scale * scale)
        metric[1, b], metric[2, b] = real, imag
    return metric


@vector_kernel
def _receiver_dc(samples: Samples) -> complex:
    """The mean of the air before a frame, with quiet blocks counting most; 0 if it is in doubt."""
    values = samples.view(np.float32)
    total, precision = 0j, 0.0
    for block in range(samples.size // _BLOCK):
        now = values[2 * _BLOCK * block :]
        real = imag = energy = np.float32(0)
        for n in range(_BLOCK):
            real += now[2 * n]
            imag += now[2 * n + 1]
            energy += now[2 * n] * now[2 * n] + now[2 * n + 1] * now[2 * n + 1]
        mean = complex(real, imag) * (1 / _BLOCK)
        variance = energy / _BLOCK - power(mean)
        if variance > 1e-5 * energy:
            total += mean * float(_BLOCK / variance)
            precision += float(_BLOCK / variance)
    return total * (1 / precision) if power(total) > 6 * precision else 0j


@vector_kernel
def _match_long_field(samples: Samples, offset: float) -> tuple[int, float, float]:
    """The lag at which both long symbols fit best, the fraction beyond it, and the worse fit."""
    lags = samples.size - FFT_SIZE
    real, imag = np.empty(samples.size, np.float32), np.empty(samples.size, np.float32)
    running = np.zeros(samples.size + 1)
    for n in range(samples.size):
        real[n], imag[n] = samples[n].real, samples[n].imag
        running[n + 1] = running[n] + power(samples[n])
    out_real, out_imag = np.zeros(lags, np.float32), np.zeros(lags, np.float32)
    step, rotation = np.exp(1j * offset), 1.0 + 0j
    for k in range(FFT_SIZE):
        tap = np.complex64(_LONG_SYMBOL[k] * rotation)
        rotation *= step
        later_real, later_imag = real[k:], imag[k:]
        for n in range(lags):
            out_real[n] += later_real[n] * tap.real + later_imag[n] * tap.imag
            out_imag[n] += later_imag[n] * tap.real - later_real[n] * tap.imag
    fit = np.empty(lags)
    for n in range(lags):
        fit[n] = power(complex(out_real[n], out_imag[n]))

    best, best_fit = 2, -1.0
    for n in range(2, lags - FFT_SIZE - 2):
        if fit[n] * fit[n + FFT_SIZE] > best_fit:
            best, best_fit = n, fit[n] * fit[n + FFT_SIZE]
    match = 1.0
    for n in (best, best + FFT_SIZE):
        paths = fit[n - 1] + fit[n] + fit[n + 1] + max(fit[n - 2], fit[n + 2])
        match = min(match, paths / (FFT_SIZE * (running[n + FFT_SIZE] - running[n]) + 1e-100))
    before, peak = np.sqrt(fit[best - 1]), np.sqrt(fit[best])
    after = np.sqrt(fit[best + 1])
    # A sinc's larger neighbour, against its peak, gives the delay better than a parabola does.
    fraction = (after - before) / (peak + max(before, after) - 2 * min(before, after) + 1e-100)
    return best, min(max(0.5 * fraction, -0.49), 0.49), match


@vector_kernel
def _find_frames(window: Samples, blocks: int) -> Floats:
    """A row a frame: start, its fraction, length, noise power, the DC's two parts, and offset."""
    first = _HISTORY - _RIVALS * _BLOCK
    metric = _short_field_metric(
        _block_sums(window[first:].view(np.float32), blocks + 2 * _RIVALS + 4)
    )
    strength = metric[0]
    frames = np.empty((blocks // _RIVALS + 1, 7))
    count = 0
    for block in range(_RIVALS, _RIVALS + blocks):
        if strength[block] < _TRIGGER**2:
            continue
        is_peak = True
        for step in range(1, _RIVALS + 1):
            is_peak &= strength[block - step] < strength[block] >= strength[block + step]
        if not is_peak:
            continue
        earliest = first + block * _BLOCK - _SEARCH
        lag, fraction, match = _match_long_field(
            window[earliest + LONG_START : earliest + ofdm.PREAMBLE + 2 * _SEARCH],
            np.arctan2(metric[2, block], metric[1, block]) / 16,
        )
        if match < _MIN_MATCH:
            continue
        start = earliest + lag
        dc = _receiver_dc(window[start - MARGIN - _DC_BLOCKS * _BLOCK : start - MARGIN])
        offset, noise, _, repetition = read_training(window, start, dc)
        if not repetition >= _MIN_REPETITION:
            continue
        symbols = read_signal_field(window, start, dc, offset).symbols
        length = ofdm.HEADER + symbols * ofdm.SYMBOL if symbols else ofdm.PREAMBLE
        for column, value in enumerate(
            (float(start), fraction, float(length), noise, dc.real, dc.imag, offset)
        ):
            frames[count, column] = value
        count += 1
    return frames[:count]

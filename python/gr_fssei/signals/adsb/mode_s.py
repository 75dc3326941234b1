"""The Mode S reply (ICAO Annex 10, volume IV, 3.1.2). A chip is half a bit, or 0.5 us."""

import numpy as np
from numpy.typing import NDArray

from gr_fssei.core.jit import kernel

Bits = NDArray[np.uint8]

CHIP_RATE = 2e6
PULSES = (0, 2, 7, 9)
PREAMBLE = 16
SHORT, LONG = 56, 112
LONGEST = PREAMBLE + 2 * LONG
ALL_CALL, SQUITTER, OTHER_SQUITTER = 11, 17, 18
"""The downlink formats that carry their address in the clear."""
FORMATS = np.isin(np.arange(32), [0, 4, 5, 11, 16, 17, 18, 19, 20, 21, *range(24, 32)])
_GENERATOR = 0x1FFF409


@kernel
def number(bits: Bits, first: int, count: int) -> int:
    value = 0
    for n in range(first, first + count):
        value = 2 * value + int(bits[n])
    return value


@kernel
def syndrome(bits: Bits) -> int:
    """0 where the parity holds. An all-call reply may add its interrogator's code, under 80."""
    remainder = 0
    for bit in bits:
        remainder = 2 * remainder + int(bit)
        if remainder >> 24:
            remainder ^= _GENERATOR
    return remainder


@kernel
def chips_of(bits: Bits) -> Bits:
    chips = np.zeros(PREAMBLE + 2 * bits.size, np.uint8)
    for pulse in PULSES:
        chips[pulse] = 1
    chips[PREAMBLE::2], chips[PREAMBLE + 1 :: 2] = bits, 1 - bits
    return chips


def squitter(address: int, rng: np.random.Generator) -> Bits:
    """A DF17 message with a random payload."""
    octets = bytes([SQUITTER << 3 | 5]) + address.to_bytes(3, "big") + rng.bytes(7) + bytes(3)
    bits = np.unpackbits(np.frombuffer(octets, np.uint8))
    bits[-24:] = syndrome(bits) >> np.arange(23, -1, -1) & 1
    return bits

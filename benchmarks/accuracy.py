"""Every accuracy figure beside its target: `python benchmarks/accuracy.py [PART...]`.

The parts are wifi, large, adsb, clones, limits, encoder, sensors and real. Real recordings are
read from $FSSEI_DATA. The exit status is 1 if a target is missed.
"""

import logging
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import real_captures
import simulated_fleets
import spoofing
from gr_fssei.signals.adsb.synthesise import AdsbFleet
from gr_fssei.signals.generic.synthesise import SensorFleet
from gr_fssei.signals.wifi import quirks
from gr_fssei.signals.wifi.synthesise import WifiFleet
from simulated_fleets import Galleries, replayed, warmed

Targets = dict[str, tuple[str, float]]
Row = tuple[str, dict[str, float], Targets]

_WEAK = (10, 15)
_STRANGERS: Targets = {"strangers named": ("<=", 0.01)}


def _named(nearest: float, named: float) -> Targets:
    return {"nearest right": (">=", nearest), "named": (">=", named)} | _STRANGERS


def wifi() -> Iterator[Row]:
    galleries = Galleries(WifiFleet(), "wifi", 16, 200)
    for name, options, targets in (
        ("", {}, _named(0.9995, 0.99)),
        (", 10 to 15 dB", {"snr_db": _WEAK}, _named(0.995, 0.85)),
        (", 10 to 15 dB, --pool", {"snr_db": _WEAK, "pool": True}, _STRANGERS),
        (", --adapt", {"adapt": True}, _STRANGERS),
        (", another receiver", {"receiver": "another"}, _named(0.999, 0.98)),
        (", another receiver, calibrated", {"receiver": "calibrated"}, _named(0.999, 0.98)),
    ):
        figures = galleries.another_session(4, **options)
        yield f"Wi-Fi, 16 devices{name}", figures, targets
    galleries = Galleries(WifiFleet(), "wifi", 1, 1500)
    for name, snr_db in (("", (20, 30)), (", 10 to 15 dB", _WEAK)):
        figures = galleries.another_session(2, snr_db)
        yield f"Wi-Fi, 1 device{name}", figures, _STRANGERS


def large() -> Iterator[Row]:
    galleries = Galleries(WifiFleet(), "wifi", 1000, 5)
    yield "Wi-Fi, 1,000 devices", galleries.another_session(4), _named(0.999, 0.95)
    figures = galleries.another_session(4, _WEAK)
    yield "Wi-Fi, 1,000 devices, 10 to 15 dB", figures, _STRANGERS


def adsb() -> Iterator[Row]:
    for rate, devices, count, targets in (
        (20e6, 216, 8, _named(0.998, 0.97)),
        (8e6, 216, 8, _STRANGERS),
        (2e6, 216, 3, _STRANGERS),
        (2e6, 16, 60, _STRANGERS),
    ):
        figures = Galleries(AdsbFleet(rate), "adsb", devices, count).another_session(4)
        yield f"ADS-B at {rate / 1e6:g} MS/s, {devices} aircraft", figures, targets


def clones() -> Iterator[Row]:
    targets = {
        "bursts of clones spoofed": (">=", 0.98),
        "bursts of true devices spoofed": ("<=", 0.01),
    }
    for profile in spoofing.FLEETS:
        yield f"Clones, {profile}", spoofing.clones(profile, 40), targets


def limits() -> Iterator[Row]:
    galleries = Galleries(WifiFleet(), "wifi", 16, 40)
    for name, altered in {
        "replayed, image and leak at -55 dB": replayed(-55),
        "replayed, image and leak at -40 dB": replayed(-40),
        "replayed, image and leak at -30 dB": replayed(-30),
        "carrier moved 2 ppm": warmed(2),
        "carrier moved 5 ppm": warmed(5),
        "carrier moved 20 ppm": warmed(20),
        "carrier moved 2 ppm, other flaws 10% of their range": warmed(2, 0.1),
    }.items():
        yield f"Wi-Fi, 16 devices, {name}", galleries.another_session(4, altered=altered), {}


def encoder() -> Iterator[Row]:
    yield (
        "Wi-Fi, 16 devices, z_spec alone",
        {"nearest right": simulated_fleets.encoder_alone(60)},
        {},
    )
    for quirk in (*simulated_fleets.UNSEEN_QUIRKS, *quirks.QUIRKS):
        errors, unseen = simulated_fleets.twins(quirk, 12), quirk not in quirks.QUIRKS
        half = {"with the encoder": ("<=", errors["measurements alone"] / 2)}
        targets = {"measurements alone": (">=", 200)} | half if unseen else {}
        yield (
            f"Errors among twins, {'unseen' if unseen else 'trained'} {quirk.__name__}",
            errors,
            targets,
        )


def sensors() -> Iterator[Row]:
    for modulation in ("ook", "fsk", "psk"):
        figures = Galleries(SensorFleet(modulation), "generic", 4, 150).another_session(3)
        yield f"{modulation.upper()}, 4 devices", figures, {}


def real() -> Iterator[Row]:
    data, no_wrong = real_captures.DATA, {"wrong name": ("<=", 0)}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for kind, nearest, named in (("tyre-sensors", 37, 0.55), ("weather-sensors", 24, 0.9)):
            tally = real_captures.sensors(data, kind, scratch)
            targets = {
                "nearest right": (">=", nearest),
                "nearest right by measurements alone": ("<=", tally["nearest right"]),
                "named": (">=", named * tally["queries"]),
                "foreign known": ("<=", 1),
            }
            yield kind, tally, targets | no_wrong
            tally = real_captures.sensors_adapting(data, kind, scratch)
            targets = {"named": (">=", max(named, 0.85) * tally["queries"])}
            yield f"{kind}, --adapt", tally, targets | no_wrong
            tally = real_captures.sensors_left_out(data, kind, scratch)
            yield f"{kind}, each left out", tally, {"known": ("<=", 0.05 * tally["captures"])}
        yield (
            "tyre-sensors, labels shuffled",
            {"accuracy": real_captures.shuffled_tyres(data, scratch)},
            {},
        )
        yield "wifi-frames", real_captures.wifi_frames(data), {}
        yield "adsb", real_captures.adsb(data), {"found with their address": (">=", 260)}
        targets = {"data frames with an address": (">=", 0.95), "spoofed": ("<=", 0.01)}
        yield (
            "access point, by its address",
            real_captures.claimed_access_point(data, scratch),
            targets,
        )
        shares = real_captures.shares(real_captures.access_point(data, scratch))
        yield "access point", shares, {"known": (">=", 0.95)}
        shares = real_captures.shares(real_captures.wifi_preambles(data, scratch))
        shares["unknown or unusable"] = shares["unknown"] + shares["unusable"]
        yield (
            "wifi-preambles",
            shares,
            {"wrong name": ("<=", 0.05), "unknown or unusable": ("<=", 0.2)},
        )


PARTS = {
    part.__name__: part for part in (wifi, large, adsb, clones, limits, encoder, sensors, real)
}


def missed(figures: dict[str, float], targets: Targets) -> list[str]:
    return [
        key
        for key, (sense, bound) in targets.items()
        if (figures[key] < bound if sense == ">=" else figures[key] > bound)
    ]


def main(parts: list[str]) -> int:
    logging.disable(logging.WARNING)
    misses = 0
    for name, figures, targets in (row for part in parts for row in PARTS[part]()):
        failed = missed(figures, targets)
        misses += len(failed)
        print(name)
        for key, value in figures.items():
            target = "{} {:g}".format(*targets[key]) if key in targets else ""
            print(f"  {key:<36}{value:<10.5g}{target:<12}{'MISSED' * (key in failed)}".rstrip())
        sys.stdout.flush()
    print(f"Targets missed: {misses}")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or list(PARTS)))

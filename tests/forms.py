"""One recording, saved as each program saves it. A form gives the arguments that read it back."""

import io
import json
import struct
import tarfile

import numpy as np


def core(fields):
    return {f"core:{key}": value for key, value in fields.items() if value is not None}


def write_pair(stem, data, captures=(), annotations=(), encoding="utf-8", **whole):
    facts = {"datatype": "cf32_le", "sample_rate": 1e6} | whole
    metadata = {
        "global": core(facts),
        "captures": list(map(core, captures)),
        "annotations": list(map(core, annotations)),
    }
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata), encoding=encoding)
    stem.with_suffix(".sigmf-data").write_bytes(bytes(data))
    return stem.with_suffix(".sigmf-meta")


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def coded(samples, code):
    """I and Q in columns, filling most of an integer type's range."""
    pairs, kind = np.stack([samples.real, samples.imag], axis=-1), np.dtype(code)
    if kind.kind == "f":
        return pairs.astype(kind)
    full = 2.0 ** (8 * kind.itemsize - 1)
    centre = (full - 0.5) * (kind.kind == "u")
    return np.round(pairs / np.abs(pairs).max() * 0.95 * full + centre).astype(kind)


def chunk(kind, content, size=None):
    return kind + struct.pack("<I", len(content) if size is None else size) + content


def wav_bytes(values, rate, before=b"", after=b"", size=None, riff=b"RIFF", extensible=False):
    channels, width = values[0].size, values.itemsize
    coding = 3 if values.dtype.kind == "f" else 1
    facts = (channels, int(rate), int(rate) * channels * width, channels * width, 8 * width)
    layout = struct.pack("<HHIIHH", 0xFFFE if extensible else coding, *facts)
    layout += extensible * struct.pack("<HHIH14x", 22, 8 * width, 3, coding)
    body = before + chunk(b"fmt ", layout) + chunk(b"data", values.tobytes(), size) + after
    return chunk(riff, b"WAVE" + body)


def auxi(frequency):
    date = struct.pack("<8H", 2024, 1, 1, 1, 12, 0, 0, 0)
    return chunk(b"auxi", 2 * date + struct.pack("<I128x", int(frequency)))


def written(path, content):
    path.write_bytes(content)
    return path


def saved(path, array):
    np.save(path, array)
    return path


def every_form(folder, samples, rate, carrier, quiet):
    """By name. `quiet` is an offset that lies between two bursts."""
    plain, shorts = samples.astype("<c8").tobytes(), coded(samples, "<i2")
    first = {"sample_start": 0, "frequency": carrier}
    given, hertz = ["--rate", rate, "--freq", carrier], f"{carrier:.0f}Hz"
    tuning = f"{carrier / 1e6:g}M_{rate / 1e3:g}k"
    two = np.stack([np.zeros_like(samples), samples], axis=1)

    def pair(name, data, captures=(first,), **whole):
        return write_pair(folder / name, data, captures, sample_rate=rate, **whole)

    def wav(name, values, **options):
        return written(folder / name, wav_bytes(values, rate, **options))

    members = {"x/x.sigmf-data": plain, "x/x.sigmf-meta": pair("x", plain).read_bytes()}
    shift = rate / 64
    retuned = samples[quiet:] * np.exp(-2j * np.pi * shift / rate * np.arange(samples.size - quiet))
    later = {"sample_start": quiet, "frequency": carrier}
    foreign = pair("foreign", b"", [first | {"header_bytes": 5}], dataset="foreign.bin")
    foreign.with_suffix(".sigmf-data").unlink()
    written(folder / "foreign.bin", b"HEAD!" + plain)
    ds64 = chunk(b"ds64", struct.pack("<QQQI", 0, shorts.nbytes, samples.size, 0))
    return {
        "archive": [write_tar(folder / "x.sigmf", members)],
        "captures": [pair("captures", plain, [first, later])],
        "retune": [
            pair(
                "retune",
                plain[: 8 * quiet] + retuned.astype("<c8").tobytes(),
                [first, later | {"frequency": carrier + shift}],
            )
        ],
        "header and trailing bytes": [
            pair(
                "padded",
                b"abc" + plain[: 8 * quiet] + b"defgh" + plain[8 * quiet :] + b"the end",
                [first | {"header_bytes": 3}, later | {"header_bytes": 5}],
                trailing_bytes=7,
            )
        ],
        "offset": [pair("offset", plain, [first | {"sample_start": 10**9}], offset=10**9)],
        "channels": [pair("channels", two.tobytes(), num_channels=2), "--channel", 1],
        "big-endian": [pair("big", coded(samples, ">i2").tobytes(), datatype="ci16_be")],
        "non-conforming": [foreign],
        "non-conforming, by its data": [folder / "foreign.bin"],
        "gqrx": [written(folder / f"gqrx_20240101_120000_{carrier:.0f}_{rate:.0f}_fc.raw", plain)],
        "rtl_433": [written(folder / f"g001_{tuning}.cu8", coded(samples, "u1").tobytes())],
        "file sink": [written(folder / "sink", plain), "--format", "cf32", *given],
        "SDR#": [wav(f"SDRSharp_20240101_120000Z_{hertz}_IQ.wav", coded(samples, "u1"))],
        "SDR++": [wav(f"baseband_{hertz}_12-00-00_01-01-2024.wav", coded(samples, "<f4"))],
        "SDRuno": [wav(f"SDRuno_20240101_120000Z_{carrier / 1e3:.0f}kHz.wav", shorts)],
        "renamed WAV": [wav("renamed.WAV", shorts, after=auxi(carrier))],
        "interrupted WAV": [wav(f"killed_{hertz}.wav", coded(samples, "<i4"), size=0)],
        "RF64": [wav(f"long_{hertz}.wav", shorts, before=ds64, size=2**32 - 1, riff=b"RF64")],
        "two tuners' WAV": [
            wav(f"dual_{hertz}.wav", coded(two, "<i2"), extensible=True),
            "--channel",
            1,
        ],
        "complex array": [saved(folder / f"a_{tuning}.npy", samples.astype(">c16"))],
        "columns of I and Q": [saved(folder / "columns.npy", shorts), *given],
        "rows of I and Q": [saved(folder / "rows.npy", coded(samples, "<f8").T), *given],
        "array of channels": [saved(folder / "two.npy", two), "--channel", 1, *given],
    }

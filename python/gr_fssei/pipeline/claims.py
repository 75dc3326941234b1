"""The addresses that bursts claim: as people type them, and as labels."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from gr_fssei.core.burst import Sighting
from gr_fssei.core.errors import UsageError
from gr_fssei.gallery.store import Gallery, check_name
from gr_fssei.pipeline.galleries import profile_of
from gr_fssei.recordings.labels import labeller
from gr_fssei.recordings.recording import Recording
from gr_fssei.signals.profile import Profile
from gr_fssei.signals.registry import family_of

CLAIMED = "claimed"
"""The value of `--labels`."""
MAX_ONLY_BYTES = 16 << 20

SightingLabel = Callable[[Sighting], str | None]

_ADDRESS_HEADINGS = ("address", "claimed_id", "icao", "icao24", "mac", "mac address", "id")
_NAME_HEADINGS = ("name", "device", "label")
_TITLE_ROWS = 10
_MAC_DIGITS = 12


def parse_address(profile: Profile, text: str) -> str:
    """In the form of `claimed_id`, however it is cased and punctuated."""
    digits = family_of(profile).address_digits
    if not digits:
        check_name(text)
        return text.strip()
    bare = re.sub(r"^0x|[-:.\s]", "", text.strip().lower())
    if not re.fullmatch(f"[0-9a-f]{{{digits}}}", bare):
        raise UsageError(f"{text} is no {profile.family} address, which has {digits} hex digits.")
    return bytes.fromhex(bare).hex(":") if digits == _MAC_DIGITS else bare


def as_claimed(gallery: Gallery, addresses: list[str]) -> list[str]:
    """Typed addresses, in the form that the gallery's bursts claim them."""
    profile = profile_of(gallery)
    return list(dict.fromkeys(parse_address(profile, address) for address in addresses))


def read_only(path: str | os.PathLike[str], profile: Profile) -> dict[str, str | None]:
    """Each wanted address and its name, from lines such as `4d2023, Air Malta`."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(MAX_ONLY_BYTES + 1)
        if len(data) > MAX_ONLY_BYTES:
            raise UsageError(f"{path} is over {MAX_ONLY_BYTES >> 20} MiB. List fewer addresses.")
        lines = data.decode("utf-8-sig").splitlines()
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    try:
        rows = [_cells(line.strip()) for line in lines]
    except csv.Error as error:
        raise UsageError(f"{path} is not a list of addresses: {error}.") from error
    first, address_column, name_column = _layout(rows)
    wanted: dict[str, str | None] = {}
    for number, row in enumerate(rows[first:], first + 1):
        address, name = (row[n] if n < len(row) else "" for n in (address_column, name_column))
        if not address or row[0].startswith("#"):
            continue
        try:
            if wanted.setdefault(parse_address(profile, address), name or None) != (name or None):
                raise UsageError(f"{address} has two names.")
        except UsageError as error:
            raise UsageError(f"{path}, line {number}: {error}") from error
    if not wanted:
        raise UsageError(f"{path} lists no address. Write one a line, then a comma and its name.")
    return wanted


def _cells(line: str) -> list[str]:
    separator = re.search(r"[,;\t]", line)
    cells = (
        next(csv.reader([line], delimiter=separator[0], skipinitialspace=True))
        if separator
        else line.split(maxsplit=1)
    )
    return [" ".join(cell.split()) for cell in cells]


def _layout(rows: list[list[str]]) -> tuple[int, int, int]:
    """The first row of data, and the columns of the address and the name. A heading may say."""
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        cells = [cell.lower() for cell in row]
        for address in (cells.index(word) for word in _ADDRESS_HEADINGS if word in cells):
            named = [cells.index(word) for word in _NAME_HEADINGS if word in cells]
            return index + 1, address, named[0] if named else int(address == 0)
    return 0, 0, 1


def sighting_labeller(
    how: str,
    recordings: Iterable[Recording],
    only: Mapping[str, str | None] | None = None,
    owners: Mapping[str, str] | None = None,
) -> Callable[[Recording], SightingLabel]:
    """For a value of `--labels`. `owners` names the devices that already have an address."""
    if how != CLAIMED:
        if only is not None:
            raise UsageError("--only lists addresses, so it goes with --labels claimed.")
        by_place = labeller(how, among=recordings)

        def of(recording: Recording) -> SightingLabel:
            label = by_place(recording)
            return lambda sighting: label(sighting.start_offset, sighting.end_offset)

        return of
    names, known = dict(only or {}), owners or {}
    for address, name in names.items():
        if name and known.get(address, name) != name:
            raise UsageError(
                f"{address} belongs to {known[address]}, so it cannot be {name}. "
                "Use `fssei gallery rename`, or `fssei gallery address remove`."
            )

    def by_claim(sighting: Sighting) -> str | None:
        address = sighting.claimed_id
        if address is None or (only is not None and address not in only):
            return None
        return names.get(address) or known.get(address, address)

    return lambda recording: by_claim


def check_claimed(labels: str | None, profile: Profile, claims: str | None = None) -> None:
    if labels == CLAIMED and not (family_of(profile).address_digits or claims):
        raise UsageError(
            f"{profile.name} bursts carry no address that gr-fssei reads. Use --labels rtl_433, "
            "or enrol with --claims rtl_433."
        )

"""The receivers that a gallery is calibrated for. A source that names none is on UNNAMED."""

import sqlite3
from dataclasses import dataclass

UNNAMED = ""


@dataclass(frozen=True, slots=True)
class Receiver:
    name: str
    offset_ppm: float
    """How much higher it hears every carrier than the gallery's first receiver did."""
    device: str
    """That it was calibrated with."""


def as_stored(text: str) -> str:
    """A path or an argument may hold bytes that are no text."""
    return text.encode(errors="backslashreplace").decode()


def read_receivers(database: sqlite3.Connection) -> dict[str, Receiver]:
    rows = database.execute("SELECT name, offset_ppm, device FROM receivers ORDER BY name")
    return {row[0]: Receiver(*row) for row in rows}


def offset_of(receivers: dict[str, Receiver], name: str | None) -> float:
    receiver = receivers.get(as_stored(name or UNNAMED))
    return receiver.offset_ppm if receiver else 0.0


def write_receiver(database: sqlite3.Connection, receiver: Receiver) -> None:
    row = (as_stored(receiver.name), receiver.offset_ppm, receiver.device)
    database.execute("INSERT OR REPLACE INTO receivers VALUES (?, ?, ?)", row)


def delete_receiver(database: sqlite3.Connection, name: str) -> bool:
    return bool(
        database.execute("DELETE FROM receivers WHERE name = ?", (as_stored(name),)).rowcount
    )


def enrolled_on(database: sqlite3.Connection) -> dict[str, set[int]]:
    """The devices that have captures from each receiver."""
    devices: dict[str, set[int]] = {}
    for receiver, device in database.execute("SELECT receiver, device FROM captures"):
        devices.setdefault(receiver or UNNAMED, set()).add(device)
    return devices


def correct_captures(database: sqlite3.Connection, receiver: Receiver) -> None:
    database.execute(
        "UPDATE captures SET offset_ppm = ? WHERE coalesce(receiver, ?) = ?",
        (receiver.offset_ppm, UNNAMED, as_stored(receiver.name)),
    )

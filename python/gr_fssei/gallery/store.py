"""A gallery: one SQLite file of enrolled devices."""

import json
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gr_fssei.core.errors import GalleryError
from gr_fssei.gallery.addresses import add_address, read_addresses, remove_address
from gr_fssei.gallery.receivers import UNNAMED, Receiver, delete_receiver, read_receivers
from gr_fssei.gallery.schema import PATIENCE_S, transaction

MAX_NAME_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    bursts: int
    captures: int
    enrolled_at: str
    """When it was last enrolled, in ISO 8601."""


@dataclass(frozen=True, slots=True)
class EnrolledCapture:
    source: str
    receiver: str | None
    bursts: int
    enrolled_at: str


@dataclass(frozen=True, slots=True)
class Setup:
    """What a gallery's bursts were found with, and are fingerprinted with."""

    profile: dict[str, Any]
    model: str
    model_files: dict[str, bytes]
    """A copy of the user's model. Empty for a shipped one."""


class Gallery:
    """Each call is one transaction on the file, so threads and programs may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __fspath__(self) -> str:
        return str(self.path)

    def exists(self) -> bool:
        """An empty file, such as `mktemp` makes, is a gallery still to be made."""
        return self.path.exists() and not (self.path.is_file() and self.path.stat().st_size == 0)

    def devices(self) -> list[Device]:
        with transaction(self.path) as database:
            rows = database.execute(
                "SELECT name, sum(bursts), count(*), max(enrolled_at) FROM devices "
                "JOIN captures ON device = devices.id GROUP BY name ORDER BY name"
            )
            return [Device(*row) for row in rows]

    def captures(self, name: str) -> list[EnrolledCapture]:
        with transaction(self.path) as database:
            rows = database.execute(
                "SELECT source, receiver, bursts, enrolled_at FROM captures "
                "WHERE device = ? ORDER BY id",
                (self._existing(database, name),),
            )
            return [EnrolledCapture(*row) for row in rows]

    def rename(self, old: str, new: str) -> None:
        with self.changing() as database:
            device = self._existing(database, old)
            if find_device(database, new) not in (None, device):
                raise GalleryError(
                    f"{self.path} already has a device named {new}. Choose another name."
                )
            database.execute("UPDATE devices SET name = ? WHERE id = ?", (new, device))

    def remove(self, *names: str) -> None:
        with self.changing() as database:
            devices = [(self._existing(database, name),) for name in names]
            database.executemany("DELETE FROM devices WHERE id = ?", devices)

    def unadapt(self, *names: str) -> int:
        """Put devices, or all of them, back where they were enrolled. Gives how many had moved."""
        undo = "UPDATE devices SET adaptation = NULL WHERE adaptation IS NOT NULL"
        with self.changing() as database:
            if not names:
                return database.execute(undo).rowcount
            devices = [(self._existing(database, name),) for name in names]
            return database.executemany(f"{undo} AND id = ?", devices).rowcount

    def addresses(self) -> dict[str, str]:
        """Each address's owner."""
        with transaction(self.path) as database:
            return read_addresses(database)

    def add_addresses(self, name: str, *addresses: str) -> None:
        """Each as `claimed_id` gives it."""
        with self.changing() as database:
            for address in addresses:
                add_address(database, self._existing(database, name), address)

    def remove_addresses(self, name: str, *addresses: str) -> None:
        with self.changing() as database:
            for address in addresses:
                remove_address(database, self._existing(database, name), address)

    def receivers(self) -> list[Receiver]:
        """Those that the gallery is calibrated for."""
        with transaction(self.path) as database:
            return list(read_receivers(database).values())

    def uncalibrate(self, receiver: str = UNNAMED) -> None:
        """What was enrolled on the receiver keeps its correction."""
        with self.changing() as database:
            if not delete_receiver(database, receiver):
                which = f"the receiver {receiver}" if receiver else "an unnamed receiver"
                raise GalleryError(
                    f"{self.path} is not calibrated for {which}. See `fssei gallery show`."
                )

    def setup(self) -> Setup:
        with transaction(self.path) as database:
            return read_setup(database)

    def revision(self, patience_s: float = PATIENCE_S) -> str:
        """A token that changes whenever the gallery does."""
        with transaction(self.path, patience_s=patience_s) as database:
            return read_setting(database, "revision")

    @contextmanager
    def changing(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        with transaction(self.path, write=True, create=create) as database:
            revise(database)
            yield database

    def _existing(self, database: sqlite3.Connection, name: str) -> int:
        device = find_device(database, name)
        if device is None:
            raise GalleryError(f"{self.path} has no device named {name}. See `fssei gallery list`.")
        return device


def check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME_LENGTH:
        raise GalleryError(
            f"A device's name must have 1 to {MAX_NAME_LENGTH} characters, not all blank."
        )
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in name):
        raise GalleryError(f"The name {name!a} is not valid text. Give it in UTF-8.")


def find_device(database: sqlite3.Connection, name: str) -> int | None:
    check_name(name)
    row = database.execute("SELECT id FROM devices WHERE name = ?", (name,)).fetchone()
    return row and row[0]


def add_device(database: sqlite3.Connection, name: str) -> int:
    """The device's id, whether or not it was there before."""
    insert = "INSERT INTO devices (name) VALUES (?) RETURNING id"
    return find_device(database, name) or database.execute(insert, (name,)).fetchone()[0]


def list_devices(database: sqlite3.Connection) -> list[tuple[int, str, bytes, bytes | None]]:
    """Each device's id, name, cached prototype and adaptation."""
    query = "SELECT id, name, prototype, adaptation FROM devices ORDER BY id"
    return database.execute(query).fetchall()


def write_prototype(database: sqlite3.Connection, device: int, prototype: bytes) -> None:
    """An adaptation is a shift from the old prototype, so it goes with it."""
    update = "UPDATE devices SET prototype = ?, adaptation = NULL WHERE id = ?"
    database.execute(update, (prototype, device))


def write_adaptations(database: sqlite3.Connection, shifts: list[tuple[bytes, int]]) -> None:
    database.executemany("UPDATE devices SET adaptation = ? WHERE id = ?", shifts)


def read_setting(database: sqlite3.Connection, key: str) -> str:
    row = database.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchone()
    return row[0] if row else ""


def write_setting(database: sqlite3.Connection, key: str, value: str) -> None:
    database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (key, value))


def revise(database: sqlite3.Connection) -> str:
    revision = secrets.token_hex(8)
    write_setting(database, "revision", revision)
    return revision


def read_setup(database: sqlite3.Connection) -> Setup:
    return Setup(
        json.loads(read_setting(database, "profile")),
        json.loads(read_setting(database, "model")),
        dict(database.execute("SELECT name, data FROM model_files")),
    )


def write_setup(database: sqlite3.Connection, setup: Setup) -> None:
    write_setting(database, "profile", json.dumps(setup.profile))
    write_setting(database, "model", json.dumps(setup.model))
    database.execute("DELETE FROM model_files")
    database.executemany("INSERT INTO model_files VALUES (?, ?)", setup.model_files.items())

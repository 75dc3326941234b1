"""The gallery file: its tables, its version, and how it is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gr_fssei.core.errors import GalleryError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"FSEI", "big")
PATIENCE_S = 60.0

_TABLES = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE model_files (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE receivers (name TEXT PRIMARY KEY, offset_ppm REAL NOT NULL, device TEXT NOT NULL);
CREATE TABLE devices (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    prototype BLOB,
    adaptation BLOB
);
CREATE TABLE addresses (
    address TEXT PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE
);
CREATE INDEX addresses_by_device ON addresses (device);
CREATE TABLE captures (
    id INTEGER PRIMARY KEY,
    device INTEGER NOT NULL REFERENCES devices ON DELETE CASCADE,
    source TEXT NOT NULL,
    receiver TEXT,
    offset_ppm REAL NOT NULL,
    enrolled_at TEXT NOT NULL,
    bursts INTEGER NOT NULL
);
CREATE INDEX captures_by_device ON captures (device);
CREATE TABLE bursts (
    id INTEGER PRIMARY KEY,
    capture INTEGER NOT NULL REFERENCES captures ON DELETE CASCADE,
    digest BLOB NOT NULL,
    start_offset INTEGER NOT NULL,
    rx_time REAL,
    sample_rate REAL NOT NULL,
    sync REAL NOT NULL,
    noise_power REAL NOT NULL,
    dc_i REAL NOT NULL,
    dc_q REAL NOT NULL,
    carrier REAL,
    clipped_share REAL NOT NULL,
    scale REAL NOT NULL,
    samples BLOB NOT NULL,
    context_scale REAL,
    context BLOB
);
CREATE INDEX bursts_by_capture ON bursts (capture);
CREATE INDEX bursts_by_digest ON bursts (digest)
"""


class GalleryBusyError(GalleryError):
    """Another process holds the gallery."""


class GalleryReadOnlyError(GalleryError):
    """The gallery cannot be written."""


@contextmanager
def transaction(
    path: Path, write: bool = False, create: bool = False, patience_s: float = PATIENCE_S
) -> Iterator[sqlite3.Connection]:
    """All that happens inside is seen whole or not at all."""
    if not create and not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise GalleryError(f"The gallery {path} {cause}. Make one with `fssei enroll`.")
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(
            sqlite3.connect(address, patience_s, uri=True, isolation_level=None)
        ) as database:
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")  # a removed device leaves no samples
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if create:
                _create_tables(path, database)
            _check_version(path, database)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise _explained(path, error) from error


def _create_tables(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise GalleryError(f"{path} was just made by another program. Run the command again.")
    for statement in _TABLES.split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _check_version(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _not_a_gallery(path)
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise GalleryError(f"The gallery {path} has format {version}. Upgrade gr-fssei to open it.")


def _not_a_gallery(path: Path) -> GalleryError:
    return GalleryError(
        f"{path} is not a gallery. Name a file that `fssei enroll` made, or a new one."
    )


def _explained(path: Path, error: sqlite3.Error) -> GalleryError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_NOTADB:
        return _not_a_gallery(path)
    if code == sqlite3.SQLITE_BUSY:
        return GalleryBusyError(f"The gallery {path} is held by another program. Try again.")
    if code == sqlite3.SQLITE_READONLY:
        return GalleryReadOnlyError(f"The gallery {path} is read-only. Work on a copy.")
    if code == sqlite3.SQLITE_CORRUPT:
        return GalleryError(f"The gallery {path} is damaged. Restore it from a copy.")
    if code == sqlite3.SQLITE_CANTOPEN:
        return GalleryError(
            f"The gallery {path} cannot be opened. Check that its folder exists and is yours."
        )
    return GalleryError(f"The gallery {path} cannot be used: {error}.")

"""Which device owns each address."""

import sqlite3

from gr_fssei.core.errors import GalleryError


def read_addresses(database: sqlite3.Connection) -> dict[str, str]:
    query = "SELECT address, name FROM addresses JOIN devices ON device = id ORDER BY address"
    return dict(database.execute(query))


def add_address(database: sqlite3.Connection, device: int, address: str) -> None:
    database.execute("INSERT OR IGNORE INTO addresses VALUES (?, ?)", (address, device))
    owner, name = database.execute(
        "SELECT id, name FROM addresses JOIN devices ON device = id WHERE address = ?", (address,)
    ).fetchone()
    if owner != device:
        raise GalleryError(
            f"{address} belongs to {name}. Take it away first, with `fssei gallery address remove`."
        )


def remove_address(database: sqlite3.Connection, device: int, address: str) -> None:
    delete = "DELETE FROM addresses WHERE address = ? AND device = ?"
    if not database.execute(delete, (address, device)).rowcount:
        raise GalleryError(f"That device does not own {address}. See `fssei gallery show`.")

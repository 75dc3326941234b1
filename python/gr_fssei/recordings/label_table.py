"""Labels from a CSV file."""

import csv
import io
import os
import re
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from unicodedata import normalize

from gr_fssei.core.errors import UsageError
from gr_fssei.core.limits import MAX_TABLE_BYTES
from gr_fssei.recordings.sigmf_reader import DATA_SUFFIX, META_SUFFIX

_FILE_COLUMNS = ("file", "path", "filename", "source", "recording")
LABEL_COLUMNS = ("label", "device", "name", "id")
SESSION_COLUMNS = ("session", "label")

Entry = tuple[int | None, int | None, str]
"""Start offset, end offset and label. With no start, it covers the whole recording."""


class LabelTable:
    def __init__(self, path: Path, label_columns: tuple[str, ...]) -> None:
        self._path = path
        self._entries: defaultdict[str, list[Entry]] = defaultdict(list)
        try:
            if path.stat().st_size > MAX_TABLE_BYTES:
                raise UsageError(f"{path} is over {MAX_TABLE_BYTES >> 20} MiB. Split it.")
            text = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise UsageError(f"{path} cannot be read: {error}. Save it as CSV in UTF-8.") from error
        if "\0" in text:
            raise UsageError(f"{path} is not plain text. Save it as CSV in UTF-8.")
        for number, row in self._rows(normalize("NFC", text), label_columns):
            file, label = (
                next(row[c] for c in columns if c in row)
                for columns in (_FILE_COLUMNS, label_columns)
            )
            if not (file and label):
                continue
            if row.get("model") and not set(row) & set(label_columns[:-1]):
                label = f"{row['model']}-{label}"
            start, end, count = (
                self._offset(row, c, number) for c in ("start_sample", "end_sample", "sample_count")
            )
            if start is not None and count is not None:
                end = start + count
            file = file.replace("\\", "/")
            # A bare name matches in any folder. A path counts from the table, or from here.
            keys = {_key(path.parent / file), _key(Path(file))} if "/" in file else {_stem(file)}
            for key in keys:
                self._entries[key].append((start, end, label))

    def entries(self, recording: str) -> list[Entry]:
        return self._entries.get(_key(Path(recording))) or self._entries.get(
            _stem(Path(recording).name), []
        )

    def _rows(self, text: str, label_columns: tuple[str, ...]) -> list[tuple[int, dict[str, str]]]:
        """The rows under the header, by line number. A title above the header is passed over."""
        for delimiter in ",;\t":
            try:
                reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
                lines = [
                    (reader.line_num, [cell.replace("\xa0", " ").strip() for cell in cells])
                    for cells in reader
                ]
            except csv.Error as error:
                raise UsageError(f"{self._path} is not valid CSV: {error}.") from error
            for index, (_, cells) in enumerate(lines):
                header = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
                if set(header) & set(_FILE_COLUMNS) and set(header) & set(label_columns):
                    padding = [""] * len(header)
                    return [
                        (n, dict(zip(header, row + padding, strict=False)))
                        for n, row in lines[index + 1 :]
                        if row != cells
                    ]
        raise UsageError(
            f"{self._path} needs a header with the columns file and {label_columns[0]}."
        )

    def _offset(self, row: dict[str, str], column: str, line: int) -> int | None:
        text = row.get(column, "")
        # A spreadsheet's exponent is taken only where it has kept every digit.
        if re.fullmatch(r"[0-9](?:[.,][0-9]{1,18})?[eE]\+?[0-9]{1,2}", text):
            number = Decimal(text.replace(",", "."))
            if number == int(number) and int(number.as_tuple().exponent) <= 0:
                text = str(int(number))
        if text and not re.fullmatch(r"[0-9]{1,18}(?:[.,]0{1,2})?", text):
            raise UsageError(
                f"{self._path}, line {line}: {column} is {text}. Write it as digits alone."
            )
        return int(re.split("[.,]", text)[0]) if text else None


def _stem(name: str) -> str:
    """macOS spells an accent in a file's name as a character of its own."""
    return normalize("NFC", name).removesuffix(META_SUFFIX).removesuffix(DATA_SUFFIX)


def _key(path: Path) -> str:
    return _stem(os.path.realpath(path))

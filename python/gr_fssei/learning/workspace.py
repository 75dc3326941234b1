"""The folder beside a model in which an unfinished training keeps its slices and its checkpoint."""

import hashlib
import shutil
from pathlib import Path

from gr_fssei.core.errors import UsageError
from gr_fssei.core.progress import Progress
from gr_fssei.learning.corpus import Corpus
from gr_fssei.learning.reading import Reading, build_corpus, digest_of
from gr_fssei.recordings.recording import Recording

_MARK = "fssei-training"


class Workspace:
    def __init__(self, model_folder: Path) -> None:
        whole = model_folder.resolve()
        self.folder = whole.with_name(f"{whole.name}.training")
        self.checkpoint = self.folder / "checkpoint.pt"
        self._mark = self.folder / _MARK
        if self.folder.exists() and any(self.folder.iterdir()) and not self._mark.exists():
            raise UsageError(
                f"{self.folder} is in the way of the training's cache. Choose another --out."
            )

    def corpus(
        self, recordings: list[Recording], reading: Reading, job: str, progress: Progress
    ) -> Corpus:
        """That of an earlier run of the very same job, or a new one."""
        tables = [
            Path(how) for how in (reading.labels, reading.sessions) if how and Path(how).is_file()
        ]
        facts = [(r.name, r.segments[0], r.annotations, digest_of(r)) for r in recordings]
        key = hashlib.sha256(
            repr((job, reading, facts, [table.read_bytes() for table in tables])).encode()
        ).hexdigest()
        if self._mark.exists() and self._mark.read_text() == key:
            return Corpus.load(self.folder, reading.profile)
        self.remove()
        self.folder.mkdir(parents=True)
        self._mark.touch()
        corpus = build_corpus(recordings, reading, self.folder, progress)
        self._mark.write_text(key)
        return corpus

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

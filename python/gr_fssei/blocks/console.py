"""An identifier that takes commands while it runs."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from gr_fssei.blocks.commands import Command, answer
from gr_fssei.blocks.defaults import ENROLL_COUNT
from gr_fssei.core.burst import Sighting
from gr_fssei.core.errors import FsseiError, GalleryError, UsageError
from gr_fssei.core.records import Identification
from gr_fssei.gallery.store import Gallery, check_name
from gr_fssei.pipeline.galleries import PathLike
from gr_fssei.pipeline.identification import FIXED_WHILE_RUNNING, Identifier
from gr_fssei.pipeline.on_air import Gathering, RecentBursts


class Console:
    """Each command gets one answer, and a good one only after the gallery holds the change."""

    def __init__(
        self, gallery: PathLike, reply: Callable[[dict[str, Any]], None], **options: Any
    ) -> None:
        self.identifier = Identifier(gallery, **options)
        self.identifier.warm_up()
        self._gallery = Gallery(gallery)
        self._reply = reply
        self._receiver = options.get("receiver")
        self._recent = RecentBursts()
        self._pending: tuple[Command, Gathering] | None = None
        self._lock = threading.Lock()

    def hear(
        self, sightings: Sequence[Sighting], judge: Callable[[], list[Identification]]
    ) -> list[Identification]:
        """`judge` gives the bursts' records. No command is carried out while it runs."""
        with self._lock:
            records = judge()
            self._recent.add(sightings, records)
            if self._pending:
                command, gathering = self._pending
                gathering.offer(sightings, records)
                if gathering.complete:
                    self._pending = None
                    self._attempt(command, lambda: self._enroll(command, gathering))
            return records

    def obey(self, command: Command) -> None:
        with self._lock:
            self._attempt(command, lambda: self._carry_out(command))

    def finish(self) -> None:
        """The run is over."""
        with self._lock:
            self._give_up("The input ended")
            self._recent = RecentBursts()
            self.identifier.finish()

    def _attempt(self, command: Command, work: Callable[[], None]) -> None:
        try:
            work()
        except (FsseiError, OSError) as error:
            self._reply(answer(command, error))

    def _carry_out(self, command: Command) -> None:
        stored, profile = self._gallery.setup().profile, self.identifier.profile
        if any(stored.get(key) != getattr(profile, key) for key in FIXED_WHILE_RUNNING):
            raise GalleryError(
                f"{self._gallery.path} now holds another kind of signal. Start the flowgraph again."
            )
        if command.command != "enroll":
            if command.command == "remove":
                self._gallery.remove(str(command.device))
            self.identifier.reload()
            self._reply(answer(command))
            return
        device = str(command.device)
        check_name(device)
        if command.burst_ids:
            gathering = Gathering(device, profile)
            self._recent.hand_over(command.burst_ids, command.source, gathering)
            if not gathering.sightings:
                raise UsageError("None of those bursts is still kept. Enrol with a count instead.")
            self._enroll(command, gathering)
        else:
            gathering = Gathering(device, profile, command.count or ENROLL_COUNT, command.source)
            self._give_up("Another enrolment began")
            self._pending = (command, gathering)

    def _enroll(self, command: Command, gathering: Gathering) -> None:
        report = gathering.enroll(self._gallery, self.identifier.method, self._receiver)
        self.identifier.reload()
        self._reply(answer(command, report=report))

    def _give_up(self, why: str) -> None:
        if self._pending:
            command, self._pending = self._pending[0], None
            self._reply(answer(command, f"{why} before enough bursts came. Nothing was enrolled."))

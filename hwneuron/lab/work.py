"""What a student has typed and recorded, kept in one file for each variant."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from hwneuron.files import replacing

Value = str | int | float | bool


class Record(msgspec.Struct, frozen=True):
    """One trial of the formal neuron. `weights` begin with the bias; `inputs` leave out its 1."""

    weights: tuple[float, ...]
    inputs: tuple[float, ...]
    activation: str
    bits: int
    picture: bool = False


class Work(msgspec.Struct):
    values: dict[str, Value] = {}
    records: list[Record] = []


class Desk:
    """Holds the work. Once its file fails it goes on in memory, and `failure` says why."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self.work, self.failure = path, Work(), ""
        self._read()

    @contextmanager
    def editing(self) -> Iterator[Work]:
        """The file is read afresh, so that two tabs on one variant keep each other's records."""
        self._read()
        yield self.work
        if self.path and not self.failure:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(self.path) as draft:
                    draft.write_bytes(msgspec.json.encode(self.work))
            except (OSError, ValueError) as error:
                self.failure = str(error)

    def _read(self) -> None:
        try:
            if self.path and not self.failure and self.path.exists():
                self.work = msgspec.json.decode(self.path.read_bytes(), type=Work)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            self.failure = f"{self.path}: {error}"

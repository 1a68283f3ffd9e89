"""What moved between a run in which a cell was as expected and one in which it is not."""

from dataclasses import dataclass

from .. import packages


@dataclass(frozen=True)
class Moved:
    words: str  # What moved, and how that is known.
    package: str = ""  # The one that was shown to be at fault, if any.
    first_bad: tuple[str, ...] = ()  # Its release, after any that cannot run the cell.
    commit: str = ""  # Of Keras.

    @property
    def sentences(self) -> str:
        parts = [self.words]
        if self.first_bad:
            parts.append(f"Its first bad release is {' or '.join(self.first_bad)}")
        if self.commit:
            parts.append(f"The first bad commit is {self.commit}")
        tracker = packages.tracker(self.package)
        return " ".join([*(f"{part}." for part in parts), *[f"Tracker: {tracker}"] * bool(tracker)])

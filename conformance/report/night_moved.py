"""What moved between a run in which a cell was as expected and one in which it is not."""

from dataclasses import dataclass

from .. import packages


@dataclass(frozen=True)
class Moved:
    words: str  # What moved, and how that is known.
    package: str = ""  # The one that was shown to be at fault, if any.
    good: str = ""  # The release of it that was put back.
    first_bad: tuple[str, ...] = ()  # After any that cannot run the cell.
    commit: str = ""  # Of Keras.

    @property
    def sentences(self) -> str:
        tracker = packages.tracker(self.package)
        return " ".join([f"{self.words}.", *self._firsts, *[f"Tracker: {tracker}"] * bool(tracker)])

    @property
    def for_the_tracker(self) -> str:
        """Its readers know nothing of our nights."""
        good = packages.called(self.package, self.good)
        lead = f"It does not happen with {good} and all else the same."
        return " ".join([lead, *self._firsts])

    @property
    def _firsts(self) -> list[str]:
        release = packages.called(self.package, " or ".join(self.first_bad))
        return [
            *[f"The first bad release is {release}."] * bool(self.first_bad),
            *[f"The first bad commit is {self.commit}."] * bool(self.commit),
        ]

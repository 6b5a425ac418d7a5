"""Who moves an object that a room shares, as this side sees it. An object has one owner at a time."""

from xrapp.snapshot import Stored, keys
from xrapp.tracking.shared import SharedObject


class Ownership(Stored):
    """This side takes an object at once, and the room's answer may undo that."""

    stored = keys("is_mine is_held owner is_held_by_owner adopted", count="grabs")

    def __init__(self) -> None:
        self.is_mine = self.is_held = False
        """Whether this side moves it and lists it for the room, and whether by hand."""
        self.grabs = 0
        """The highest count of grabs that was heard of or claimed."""
        self.owner = ""
        """The other person who moves it now."""
        self.is_held_by_owner = False
        self.adopted = ""
        """The last update that was taken over in full. A grab may end while the room is out of reach."""

    def take(self, held: bool = False, anew: bool = False) -> None:
        """Move it from here on. With `anew` that counts as a grab even if it is ours already."""
        self.grabs += anew or not self.is_mine or (held and not self.is_held)
        self.is_mine, self.is_held, self.owner = True, held, ""

    def is_overruled_by(self, update: SharedObject, me: str) -> bool:
        """Whether the room's update is neither our own echo nor older than our claim."""
        return update.owner != me and not (self.is_mine and update.grab < self.grabs)

    def is_news(self, update: SharedObject) -> bool:
        """Whether somebody moves it, or has left it otherwise than was last adopted."""
        return bool(update.owner or self.owner) or _summary(update) != self.adopted

    def yield_to(self, update: SharedObject) -> None:
        self.is_mine = self.is_held = False
        self.grabs = max(self.grabs, update.grab)
        self.owner, self.is_held_by_owner = update.owner, update.held

    def adopt(self, update: SharedObject | None) -> None:
        """Note the update that needs no more following, or that there is none."""
        self.adopted = "" if update is None else _summary(update)


def _summary(update: SharedObject) -> str:
    return f"{update.grab} {update.values.tobytes().hex()}"

"""One door's standing in a room, where it has one owner at a time."""

from collections.abc import Sequence

import numpy as np

from xrapp.motion.memory import Memory
from xrapp.tracking.shared import SharedObject


class Claim(Memory):
    def __init__(self) -> None:
        self.is_mine = self.is_held = False
        self.count = 0
        """The highest count of grabs that was heard of or claimed."""
        self.owner = ""
        """The other person who moves it now."""
        self.is_held_by_owner = False
        self.adopted = ""
        """The count and values that were last taken over. A grab may end while the room is out of reach."""

    def hear(self, word: SharedObject | None, me: str) -> bool:
        """Take the room's word. Return whether its values replace the local ones."""
        if word is None or word.owner == me or (self.is_mine and word.grab < self.count):
            self.owner, self.is_held_by_owner = "", False
            if word is not None and word.owner == me:
                self.count = max(self.count, word.grab)
            return False
        summary = f"{word.grab} {word.values.tobytes().hex()}"
        is_news = bool(word.owner or self.owner) or summary != self.adopted
        self.is_mine = self.is_held = False
        self.count, self.adopted = max(self.count, word.grab), summary
        self.owner, self.is_held_by_owner = word.owner, word.held
        return is_news

    def take(self, held: bool) -> None:
        """Claim it at once. The room's answer may undo that."""
        if not self.is_mine or (held and not self.is_held):
            self.count += 1
        self.is_mine, self.is_held, self.owner = True, held, ""

    def listing(self, name: str, me: str, values: Sequence[float]) -> SharedObject:
        return SharedObject(name, me, np.array(values), self.is_held, self.count)

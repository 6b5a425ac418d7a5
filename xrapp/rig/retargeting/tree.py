"""Questions about a tree of joints in one pose."""

from collections.abc import Sequence

import numpy as np

from xrapp.spatial.types import Floats, Ints


class Tree:
    """Joints in any order, with their parents (-1 for a root) and positions (J, 3)."""

    def __init__(self, parents: Ints | Sequence[int], positions: Floats) -> None:
        self.parents = [int(parent) for parent in parents]
        self.positions = np.asarray(positions, float)
        self.children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                self.children[parent].append(joint)
        self.bones = [self.distance(j, p) if p >= 0 else 0.0 for j, p in enumerate(self.parents)]
        """The distance of each joint from its parent."""
        self.reach = [0.0] * len(self.parents)
        """The length of the longest chain below each joint."""
        self.counts = [1] * len(self.parents)
        """How many joints each subtree holds."""
        for joint in reversed(self.below(*(j for j, parent in enumerate(self.parents) if parent < 0))):
            if (parent := self.parents[joint]) >= 0:
                self.reach[parent] = max(self.reach[parent], self.bones[joint] + self.reach[joint])
                self.counts[parent] += self.counts[joint]

    def distance(self, a: int, b: int) -> float:
        return float(np.linalg.norm(self.positions[a] - self.positions[b]))

    def below(self, *joints: int) -> list[int]:
        """Return `joints` and all that hang from them, nearer generations first."""
        found = list(joints)
        for joint in found:
            found.extend(self.children[joint])
        return found

    def path(self, joint: int) -> list[int]:
        """Return the joints from the root down to `joint`."""
        chain = [joint]
        while self.parents[chain[-1]] >= 0 and len(chain) <= len(self.parents):
            chain.append(self.parents[chain[-1]])
        return chain[::-1]

    def between(self, top: int, bottom: int) -> list[int]:
        """Return the joints below `top` and above `bottom`; none if one does not hang from the other."""
        chain = self.path(bottom)
        return chain[chain.index(top) + 1 : -1] if top in chain else []

    def fork(self, *joints: int) -> int | None:
        """Return the lowest joint that all of `joints` hang from."""
        shared = [level[0] for level in zip(*map(self.path, joints)) if len(set(level)) == 1]
        return shared[-1] if shared else None

    def longest_chain(self, joint: int) -> list[int]:
        """Return the joints from `joint` to its farthest tip."""
        chain = [joint]
        while children := self.children[chain[-1]]:
            chain.append(max(children, key=lambda child: self.bones[child] + self.reach[child]))
        return chain

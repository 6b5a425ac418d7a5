"""What people are drawn with: avatars, hand models and a colour each."""

import zlib
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from xrapp.errors import XrappError, warn
from xrapp.files import folded
from xrapp.hands.model import builtin_hand
from xrapp.rig.avatars.avatar import Avatar
from xrapp.rig.avatars.mannequin import mannequin
from xrapp.rig.humanoid import Side
from xrapp.spatial.types import Vec3

AVATAR_SUFFIXES = (".vrm", ".glb", ".gltf")
PALETTE: tuple[Vec3, ...] = (
    *((1.00, 0.66, 0.40), (0.52, 0.85, 0.62), (0.50, 0.73, 1.00), (1.00, 0.54, 0.56)),
    *((0.77, 0.65, 1.00), (1.00, 0.87, 0.45), (0.42, 0.86, 0.87), (1.00, 0.71, 0.87)),
)
"""sRGB."""
_KEPT_NAMES = 256
_MOST_PRELOADED, _MOST_PRELOADED_BYTES = 8, 200 << 20


class Appearances:
    """Holds no GL object, so it can check its files before a window opens."""

    def __init__(self, avatar: Path | None = None, hand_mesh: Path | None = None, live: bool = False) -> None:
        """If `live`, a peer's avatar loads in the background, and the mannequin is drawn meanwhile."""
        self.mannequin = self.own = mannequin()
        self._live = live
        self._beside: dict[str, Path] = {}
        self._loaded: dict[str, Future[Avatar]] = {}
        self._own_name = ""
        self._loader = ThreadPoolExecutor(1)
        self._colours: dict[str, Vec3] = {}
        if avatar is not None:
            self.own, self._own_name = _load(avatar), folded(avatar.stem)
            beside = (
                path for path in sorted(avatar.parent.glob("*")) if path.suffix.lower() in AVATAR_SUFFIXES
            )
            self._beside = {folded(path.stem): path for path in beside}
        if hand_mesh is None:
            self.hands = tuple(builtin_hand(side) for side in Side)
        else:
            from xrapp.formats.hands.mesh import load_hand_models

            self.hands = tuple(load_hand_models(hand_mesh))

    @property
    def loaded(self) -> list[str]:
        """The names of the other people's models that are ready."""
        return [key for key, loading in self._loaded.items() if loading.done() and not loading.exception()]

    def preload(self) -> None:
        """Load the models beside ours now, unless they are many: in mid-run that would cost frames."""
        others = {key: path for key, path in self._beside.items() if key != self._own_name and path.is_file()}
        size = sum(path.stat().st_size for path in others.values())
        if len(others) <= _MOST_PRELOADED and size <= _MOST_PRELOADED_BYTES:
            self._loaded = {key: self._loader.submit(_load, path) for key, path in others.items()}
            wait(self._loaded.values())

    def add(self, path: Path) -> None:
        """Load a character's model now."""
        if self._beside.get(key := folded(path.stem)) != path or key not in self._loaded:
            loading = self._loader.submit(_load, path)
            loading.result()
            self._beside[key], self._loaded[key] = path, loading

    def peer_avatar(self, name: str) -> Avatar:
        """Return the model called `name` that lies beside ours, or the mannequin.

        The name comes from the network, so it is only ever looked up among the files that were listed.
        """
        if not self._beside or (key := folded(name)) not in self._beside:
            return self.mannequin
        if key == self._own_name:
            return self.own
        if key not in self._loaded:
            self._loaded[key] = self._loader.submit(_load, self._beside[key])
        if self._live and not self._loaded[key].done():
            return self.mannequin
        try:
            return self._loaded[key].result()
        except XrappError as error:
            del self._beside[key]
            warn(f"{error} The person who wears it is shown as the mannequin.")
            return self.mannequin

    def colour(self, name: str) -> Vec3:
        """Return a person's sRGB colour: the same on every machine, unless someone here had it first."""
        if not name:  # Warming up must not use up a colour.
            return PALETTE[0]
        if name not in self._colours:
            if len(self._colours) >= _KEPT_NAMES:
                self._colours.clear()
            start = zlib.crc32(name.encode(errors="replace")) % len(PALETTE)
            taken = list(self._colours.values())
            self._colours[name] = min(PALETTE[start:] + PALETTE[:start], key=taken.count)
        return self._colours[name]


def _load(path: Path) -> Avatar:
    from xrapp.formats.avatars.reader import load_avatar

    return load_avatar(path)

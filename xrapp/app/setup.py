"""From settings to a World: which scene, library and name a run has, and what a replay takes over."""

import difflib
import math
import time
import warnings
from dataclasses import replace
from pathlib import Path

import xrapp
from xrapp.errors import XrappError, XrappWarning, suggest, warn
from xrapp.files import folded
from xrapp.motion.generated.library import default_library
from xrapp.motion.library import Library, load_library
from xrapp.outputs import check_output
from xrapp.recording.header import Header
from xrapp.recording.kinds import Kind
from xrapp.recording.reader import Recording, is_local
from xrapp.recording.recorder import check_new
from xrapp.settings import DEFAULT_NAME, RunSettings
from xrapp.tracking.frame import Frame
from xrapp.tracking.registry import split_spec
from xrapp.world.objects.start import starts_of
from xrapp.world.scene import Scene
from xrapp.world.scene_file import demo_scene, parse_scene, read_scene
from xrapp.world.world import World


class Setup:
    """Making one is quick, and refuses what it can before anything slow starts."""

    def __init__(self, settings: RunSettings, has_drivers: bool = False) -> None:
        default = () if settings.observer or has_drivers else ("simulator",)
        moves_nobody = all(spec.partition(":")[0] == "lsl" for spec in settings.inputs)
        self.inputs = [split_spec(spec) for spec in (*(default if moves_nobody else ()), *settings.inputs)]
        """Each driver's name and argument."""
        files = [Path(argument) for name, argument in self.inputs if name == "replay"]
        self.replayed = _first_recording(files)
        self.settings = settings if self.replayed is None else _inherit(settings, self.replayed.header)
        self.name = self.settings.name or DEFAULT_NAME
        self.scene = self._scene()
        ids = self.scene.interactables
        self.settings = replace(self.settings, interactable_ids=(*ids, *settings.interactable_ids))
        self._check_start()
        self._check_outputs()
        self._library = None if self.settings.library is None else load_library(self.settings.library)
        is_drawn = not settings.headless or settings.screenshot or settings.video
        if not is_drawn and (settings.avatar or settings.hand_mesh):
            from xrapp.render.appearances import Appearances

            # No renderer will be there to refuse a bad file.
            Appearances(settings.avatar, settings.hand_mesh)

    def build_world(self) -> World:
        """Make the World, which can take a while on a first start."""
        settings = self.settings
        library = self._library or default_library()
        avatar = "" if settings.avatar is None else settings.avatar.stem
        world = World(self.scene, library, self.name, avatar, settings.observer)
        if self.replayed is not None:
            self._warn_of_differences(self.replayed, library)
        return world

    def header(self, world: World, frame: Frame, name: str) -> Header:
        """Describe a recording of the person called `name` that starts with `frame`."""
        settings = self.settings.as_json()
        for key in ("library", "avatar", "hand_mesh"):
            settings[key] = settings[key] and str(Path(settings[key]).resolve())
        assets = {"library": world.library.digest, "scene": self.scene.digest}
        ahead = 0.0 if math.isnan(frame.instant) else frame.instant - time.perf_counter()
        return Header(
            xrapp.__version__, time.time() + ahead, frame.time, name, self.scene.source, settings, assets
        )

    def _check_start(self) -> None:
        """Refuse a name that the scene has no start for, since its owner would begin in the wrong place."""
        settings, starts = self.settings, starts_of(self.scene)
        names = [start.name for start in starts.values() if start.name]
        is_replayed = self.replayed is not None and self.name == self.replayed.header.name
        if not names or settings.observer or is_replayed or folded(self.name) in starts:
            return
        place = settings.scene or "The recording's scene"
        if "" in starts:
            # P02 beside P01 is somebody else, but a name that differs in its accents was probably misread.
            alike = difflib.get_close_matches(self.name, names, n=1, cutoff=0.5)
            if alike and not (alike[0] + self.name).isascii():
                warn(f"{self.name!r} begins at the start without a name, not at that of {alike[0]!r}.")
        elif settings.name:
            encoding = "" if "".join(names).isascii() else " If those look wrong, save the scene as UTF-8."
            raise XrappError(
                f"{place} has no [[start]] named {self.name!r}. {suggest(self.name, names)}{encoding} "
                "A start without a name would serve everyone else."
            )
        else:
            problem = f"{place} has starts only for people with a name. Give --name. {suggest('', names)}"
            if settings.in_room:
                raise XrappError(problem)
            warn(f"{problem} Without one, you begin at the origin.")

    def _check_outputs(self) -> None:
        """Refuse an output that would replace an input, another output or a file of the user's."""
        settings = self.settings
        assets = (settings.scene, settings.library, settings.avatar, settings.alignment, settings.key_file)
        named = (*(argument for _, argument in self.inputs), *(shape.model for shape in self.scene.models))
        sky = self.scene.scenery.environment.panorama
        inputs = [Path(each) for each in (*named, sky, *assets, settings.model, settings.limits) if each]
        written = (settings.screenshot, settings.video, settings.stats, settings.save_model)
        for output in filter(None, (settings.record, *written)):
            # A recording's name has stricter rules, which follow.
            check_output(output, inputs, settings.force or Kind.RECORDING.includes(output))
        if settings.record is not None:
            check_new(settings.record, settings.force)
        taken: set[Path] = set()
        for output in filter(None, (*written, settings.alignment)):
            if Kind.RECORDING.includes(output):
                raise XrappError(f"{output} is a recording's name, and only --record writes one.")
            if output.resolve() in taken:
                raise XrappError(f"{output} is named for two outputs. Give each a name of its own.")
            taken.add(output.resolve())
        if settings.alignment is not None and not settings.alignment.is_file():
            check_output(settings.alignment)

    def _scene(self) -> Scene:
        settings = self.settings
        if settings.scene is not None:
            is_demo = settings.scene == Path("demo") and not settings.scene.is_file()
            return demo_scene() if is_demo else read_scene(settings.scene)
        if self.replayed is not None:
            return self.replayed.scene
        is_played = any(
            name in ("openxr", "webxr") or (name, argument) == ("simulator", "")
            for name, argument in self.inputs
        )
        return demo_scene() if is_played and settings.offers_demo else Scene()

    def _has_scene_of(self, header: Header) -> bool:
        """Compare with the scene itself, since the first release took its digest in another way."""
        try:
            return parse_scene(header.scene, "").digest == self.scene.digest
        except XrappError:
            return False

    def _warn_of_differences(self, recording: Recording, library: Library) -> None:
        header = recording.header
        changed = [f"xrapp {header.version}"] if header.version != xrapp.__version__ else []
        changed += ["another library"] * (header.assets.get("library") != library.digest)
        changed += ["another scene"] * (not self._has_scene_of(header))
        if changed:
            warn(
                f"{recording.path} was recorded with {' and '.join(changed)}, so this replay may differ. "
                "`xrapp view` and `xrapp convert` give what was shown then."
            )


def _first_recording(files: list[Path]) -> Recording | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", XrappWarning)  # Its driver opens it too, and warns then.
        return next((Recording(path) for path in files if Kind.RECORDING.includes(path)), None)


def _inherit(settings: RunSettings, header: Header) -> RunSettings:
    """Take from a replayed recording what the settings leave open, and its files where they still exist."""
    stored = header.settings
    for key in ("library", "avatar", "hand_mesh"):
        if getattr(settings, key) is None and is_local(stored.get(key)):
            settings = replace(settings, **{key: Path(stored[key])})  # type: ignore[arg-type]
    if settings.in_room:
        return settings
    return replace(
        settings,
        name=settings.name or header.name,
        observer=settings.observer or bool(stored.get("observer")),
    )

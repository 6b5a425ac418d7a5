"""`xrapp run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from xrapp.cli._marker_options import Units, Up
from xrapp.collector import collect_seldom

EXAMPLE = "xrapp run --input take.mcap --headless --video take.webp"


def _option(help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, show_default=False)


def _flag(name: str, help: str) -> Any:
    return Option(name, help=help)


def command(
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input",
            metavar="SPEC",
            help="A file to replay, simulator, simulator:SCRIPT.toml, openxr, webxr[:[ADDRESS:]PORT], "
            "lsl:NAME or DRIVER:HOST[:PORT]. Repeat it to combine inputs; the later one wins.",
        ),
    ] = None,
    scene: Annotated[Path | None, _option("A scene file, a room as glTF, or demo.", "F.toml")] = None,
    library: Annotated[Path | None, _option("A motion library from `xrapp bake`.", "F")] = None,
    avatar: Annotated[Path | None, _option("A glTF, GLB or VRM humanoid.", "F")] = None,
    hand_mesh: Annotated[Path | None, _option("A folder with glTF hands.", "DIR")] = None,
    record: Annotated[Path | None, _option("Record the run.", "F.mcap")] = None,
    force: Annotated[
        bool, _flag("--force", "Replace a recording, or a file that xrapp did not write.")
    ] = False,
    headless: Annotated[bool, _flag("--headless", "Open no window, and play files flat out.")] = False,
    gaze: Annotated[bool, _flag("--gaze", "Track the eyes. They are then recorded and sent too.")] = False,
    face: Annotated[bool, _flag("--face", "Track the face. It is then recorded and sent too.")] = False,
    body_tracking: Annotated[
        bool, Option(help="Use the headset's own trunk and elbows, if it has them.")
    ] = True,
    hand_controls: Annotated[bool, Option(help="Offer the wrist menu and teleport by pinch.")] = True,
    realtime: Annotated[bool, _flag("--realtime", "Keep time although headless.")] = False,
    seconds: Annotated[float | None, _option("Stop after this long at the latest.", "N")] = None,
    rate: Annotated[float | None, _option("Ticks a second, in place of 90 or a file's own.", "HZ")] = None,
    screenshot: Annotated[Path | None, _option("Save a picture of the last tick.", "F.png")] = None,
    video: Annotated[Path | None, _option("Save a video: .gif, .webp or .mp4.", "F")] = None,
    camera: Annotated[
        str | None,
        _option("The view: auto, first, third, or from where and at what.", "NAME|X,Y,Z,X,Y,Z"),
    ] = None,
    name_tags: Annotated[bool, Option(help="Show other people's names above them.")] = True,
    stats: Annotated[Path | None, _option("Save the count and the duration of the ticks.", "F.json")] = None,
    subject: Annotated[list[str] | None, _option("The marker subject who is you.", "NAME")] = None,
    model: Annotated[str | None, _option("The marker model: a built-in one or a file.", "NAME|FILE")] = None,
    limits: Annotated[str | None, _option("Joint limits for markers and arms.", "none|box|cone|FILE")] = None,
    alignment: Annotated[Path | None, _option("The stage's alignment: loaded, or saved if new.", "F")] = None,
    level_floor: Annotated[bool, Option(help="Move a stage so that its floor is at 0.")] = True,
    save_model: Annotated[Path | None, _option("Save your marker model once calibrated.", "F.toml")] = None,
    units: Units = None,
    up: Up = None,
    join: Annotated[str | None, _option("Join a room on this host or relay.", "HOST:PORT")] = None,
    host: Annotated[str | None, _option("Serve a room, and join it.", "[ADDRESS:]PORT")] = None,
    room: Annotated[str | None, _option("The room's name.", "NAME")] = None,
    name: Annotated[str | None, _option("Your name.", "NAME")] = None,
    observer: Annotated[bool, _flag("--observer", "Watch the room, with no body.")] = False,
    key_file: Annotated[Path | None, _option("The room key, in place of XRAPP_KEY.", "F")] = None,
    no_key: Annotated[bool, _flag("--no-key", "Serve beyond loopback without a key.")] = False,
    max_players: Annotated[int | None, _option("The limit of a room that you create (16).", "N")] = None,
    hidden: Annotated[bool, _flag("--hidden", "Keep a room that you create off the list.")] = False,
    closed: Annotated[bool, _flag("--closed", "Let nobody new into a room that you create.")] = False,
    osc_out: Annotated[str | None, _option("Send each State as plain OSC.", "HOST:PORT")] = None,
    lsl: Annotated[bool, _flag("--lsl", "Send events and tracking by Lab Streaming Layer.")] = False,
    lsl_network: Annotated[bool, _flag("--lsl-network", "Let LSL reach beyond this computer.")] = False,
) -> None:
    """Run a world from inputs: in a headset, in a window or headless."""
    options: dict[str, Any] = locals() | {"inputs": tuple(inputs or ()), "subject": tuple(subject or ())}

    with collect_seldom():
        from xrapp.app.batch import run_to_end
        from xrapp.settings import RunSettings

    print(run_to_end(RunSettings(**options)))

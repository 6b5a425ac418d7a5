"""What `xrapp` does on its own."""

from importlib.resources import as_file, files
from itertools import count
from pathlib import Path

from xrapp.app.batch import run_to_end
from xrapp.progress import progress
from xrapp.settings import RunSettings
from xrapp.ui.viewer import has_display


def run_demo() -> None:
    """Start the simulator in the demo room. With no display, render a tour of it to a new file."""
    if has_display():
        run_to_end(RunSettings(scene=Path("demo")))
        return
    names = (Path(f"xrapp-tour{f'-{number}' if number > 1 else ''}.gif") for number in count(1))
    video = next(path for path in names if not path.exists()).resolve()
    print("There is no display, so xrapp renders a short tour instead.", flush=True)
    tour = files("xrapp_recordings") / "tour.toml"
    with as_file(tour) as script, progress("Filming the tour (a minute without a graphics card)"):
        run_to_end(
            RunSettings(inputs=(f"simulator:{script}",), scene=Path("demo"), headless=True, video=video)
        )
    print(f"The tour is in {video}")

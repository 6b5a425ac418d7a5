"""Draw the manual's pictures and its marker trial again: `python docs/pictures/make.py [NAME...]`."""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

import xrapp
from xrapp.fit.marker_sets import builtin_model
from xrapp.formats.markers.files import write_trial
from xrapp.rig import humanoid
from xrapp.spatial import quat
from xrapp.tracking.trial import Trial

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WALK = ROOT / "examples" / "first_fit" / "walk.c3d"


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True)


def screenshot(*arguments: object) -> Image.Image:
    python(*arguments, "--screenshot", "shot.png")
    return Image.open("shot.png").convert("RGB")


def tour() -> None:
    script = f"simulator:{ROOT / 'recordings' / 'tour.toml'}"
    python("-m", "xrapp", "run", "--scene", "demo", "--input", script, "--headless", "--video", "all.webp")
    frames = [
        each.convert("RGB").resize((640, 360)) for each in ImageSequence.Iterator(Image.open("all.webp"))
    ]
    frames[0].save(HERE / "tour.webp", save_all=True, append_images=frames[2:180:2], duration=67, quality=40)


def study() -> None:
    """Show the instructions, the star and the question of one trial side by side."""
    shutil.copytree(ROOT / "examples" / "first_study", ".", dirs_exist_ok=True)
    strip = Image.new("RGB", (3 * 400 + 16, 300), "white")
    for index, seconds in enumerate((0.3, 2.45, 3.4)):
        Path("results.csv").unlink(missing_ok=True)
        shot = screenshot(
            "study.py", "--input", "simulator:stand_in.toml", "--headless", "--seconds", seconds
        )
        strip.paste(shot.crop((240, 120, 1040, 720)).resize((400, 300)), (408 * index, 0))
    strip.save(HERE / "study.webp", quality=85)


def trial() -> None:
    """Put Plug-in Gait's markers on a generated walk, with a millimetre of noise and one gap."""
    with xrapp.run(headless=True, rate=50) as run:
        run.walk((0.0, -1.3))
        run.wait(1.5)
        bodies = [run.wait(1e-3).me.body for _ in range(100)]
    markers = [each for each in builtin_model("plug-in-gait").markers if each.name != "SACR"]
    joints, offsets = [humanoid.NAMES.index(each.segment) for each in markers], [e.offset for e in markers]
    paths = np.array([b.positions[joints] + quat.rotate(b.rotations[joints], offsets) for b in bodies])
    paths += np.random.default_rng(0).normal(0, 0.001, paths.shape)
    names = tuple(each.name for each in markers)
    paths[40:55, names.index("LTHI")] = np.nan
    write_trial(WALK, Trial("walk", 50.0, names, paths))


def fit() -> None:
    screenshot("-m", "xrapp", "view", WALK).resize((960, 540)).save(HERE / "fit.webp", quality=80)


def room() -> None:
    page = (HERE.parent / "how-to" / "use-your-own-room.md").read_text("utf-8")
    Path("room.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[-1])
    options = ("--scene", "room.toml", "--headless", "--seconds", 0.5, "--camera", "2.2,1.7,2.6,-0.3,1,-1")
    screenshot("-m", "xrapp", "run", *options).resize((720, 405)).save(HERE / "room.webp", quality=80)


if __name__ == "__main__":
    for make in (study, trial, fit, room, tour):
        if make.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                make()

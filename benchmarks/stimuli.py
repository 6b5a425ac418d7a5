"""What the first frame of each preloaded stimulus and of a question costs. Run it under `xvfb-run -a`.

It prints CPU time of the loop's thread for a whole tick with its picture, in a small window on a bare floor.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

import xrapp


def main(folder: Path) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (2048, 4096, 3), np.uint8)
    Image.fromarray(noise).save(folder / "panorama.jpg")
    Image.fromarray(noise[:1080, :1920]).save(folder / "image.jpg")
    trimesh.creation.icosphere(4).export(folder / "model.glb")
    source = "-v error -f lavfi -i testsrc=s=640x360:d=2 -pix_fmt yuv420p"
    subprocess.run(["ffmpeg", *source.split(), folder / "video.mp4"], check=True)
    with xrapp.run(camera="first") as run:
        viewer, ticks = run._link.loop.viewer, iter(run)
        viewer.window.native.set_size(160, 90)

        def tick() -> float:
            viewer._next_drawing = viewer._rested = -np.inf
            began = time.thread_time()
            next(ticks)
            return 1000 * (time.thread_time() - began)

        run.preload(*folder.iterdir())
        cases = {
            "nothing": lambda: None,
            "text": lambda: run.show("a", text="Press the button"),
            "1920 x 1080 image": lambda: run.show("a", folder / "image.jpg"),
            "4096 x 2048 panorama": lambda: run.show("a", folder / "panorama.jpg", panorama=True),
            "model of 5,120 triangles": lambda: run.show("a", folder / "model.glb", size=0.3),
            "640 x 360 video": lambda: run.show("a", folder / "video.mp4"),
            "scale": lambda: run._link.send("ask", id="q", text="It felt like my hand.", scale=7),
            "full page": lambda: run._link.send("ask", id="q", text="Some words to read. " * 32),
        }
        for name, begin in cases.items():
            run.hide()
            for _ in range(10):
                tick()
            begin()
            first, later = tick(), statistics.median(tick() for _ in range(10))
            print(f"{name:26} first {first:5.1f} ms, then {later:5.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

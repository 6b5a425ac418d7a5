"""What is compiled, loaded or built in a windowed run: `xvfb-run -a python benchmarks/mid_run.py`.

Each row does something for the first time, and gives the dearest `Viewer.show` that followed. As in
`draw.py`, each draw is cut to one triangle. It needs xdotool. `AVATAR PEER_AVATAR` has two people wear those.
"""

import os
import secrets
import subprocess
import sys
import threading
import time

import moderngl
from draw import cut_draws
from imgui_bundle import imgui
from numba.core.dispatcher import Dispatcher
from PIL import ImageFont

import xrapp
from xrapp.render.window import Window
from xrapp.ui.viewer import Viewer

ROOM = "127.0.0.1:19473"
SLOW = {
    "kernel": (Dispatcher, "compile"),
    "shader": (moderngl.Context, "program"),
    "mesh": (moderngl.Context, "vertex_array"),
    "font": (ImageFont, "truetype"),
    "panel font": (imgui.ImFontAtlas, "add_font_from_file_ttf"),
}
happened: list[str] = []
shows: list[float] = []


def note_calls(kind: str, owner: object, name: str) -> None:
    function = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: happened.append(kind) or function(*given, **named))


def note_event(event: str, given: tuple) -> None:
    if event in ("import", "open", "subprocess.Popen") and threading.current_thread().name != "user":
        happened.append(f"{event} {given[0]}")


def as_user(*command: str) -> None:
    threading.Thread(target=lambda: subprocess.run(command, capture_output=True), name="user").start()


def timed_show(viewer: Viewer, state: xrapp.State, show=Viewer.show) -> None:
    began = time.thread_time()
    show(viewer, state)
    shows.append(time.thread_time() - began)
    if viewer.hand_controls.menu.buttons and "(the menu is open)" not in happened:
        happened.append("(the menu is open)")


def main(avatar: str | None = None, peer_avatar: str | None = None) -> None:
    for kind, (owner, name) in SLOW.items():
        note_calls(kind, owner, name)
    sys.addaudithook(note_event)
    cut_draws()
    Viewer.show, Window.__init__.__defaults__ = timed_show, ("xrapp", (320, 240), True)
    os.environ["XRAPP_KEY"] = secrets.token_hex(16)
    peer = [sys.executable, "-m", "xrapp", "run", "--scene", "demo", "--headless", "--join", ROOM]
    peer += ["--name", "山田 太郎", "--seconds", "1", *(["--avatar", peer_avatar] if peer_avatar else [])]
    sentence = "Pick up the red cube, put it on the table, and wait for the tone."

    def keys(actions: str):
        return lambda: as_user("xdotool", *actions.split())

    def join() -> None:
        as_user(*peer)
        assert run.wait_until(lambda state: any("山" in each.name for each in state.others), 120)

    with xrapp.run(scene="demo", host=ROOM, avatar=avatar) as run:
        run.wait(0.5)
        print("| First | Dearest frame | Compiled, loaded or built |\n|---|---|---|")
        for name, act in {
            "Nothing": keys("mousemove 160 230"),
            "A sentence": lambda: run.show_text(sentence),
            "Ten lines": lambda: run.show_text("\n".join(f"{n}. {sentence}" for n in range(10))),
            "Japanese and Korean": lambda: run.show_text("赤い箱を取ってください\n빨간 상자를 집으세요"),
            "A prop and a beep": lambda: (run.add("can", (0, 1, -1), shape="cylinder"), run.beep()),
            "Matcher panel": keys("key F3"),
            "Hands, teleport arc": keys("key F3 key b key 4"),
            "Fading hands": keys("key t"),
            "Headset, first person": keys("key t key h key v key 2"),
            "Wrist menu": keys("key z keydown Shift keydown u sleep 1.2 keyup u keydown i sleep 0.4 keyup i"),
            "A door": keys("keyup Shift key h key e"),
            "A peer with a Japanese name": join,
        }.items():
            happened.clear()
            shows.clear()
            act()
            run.wait(3.0)
            print(f"| {name} | {max(shows) * 1e3:.1f} ms | {', '.join(happened) or 'nothing'} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

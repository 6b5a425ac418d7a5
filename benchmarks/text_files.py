"""Decoding text and knowing an output again: `python benchmarks/text_files.py`."""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from xrapp.files import decode_text
from xrapp.outputs import note_output

WESTERN = (
    "Šárka Müller José général Zoë Søren François Ångström Éloïse Žofie Núñez Straße Jürgen Renée 90° µm "
    "Hélène Björn André Mária"
)
JAPANESE = "歩く 山田 左膝 L_膝 山田:左膝 さくら タナカ 田中太郎 ドア 被験者01 佐藤 右手首"
ROW = "1\t0.01\t" + "\t".join(["-700.123", "1250.500", "98.250"] * 40) + "\n"
TRC = "PathFileType\t4\t(X/Y/Z)\twalk.trc\nDataRate\tCameraRate\tNumFrames\nFrame#\tTime\t@:LASI\t\t\t@:C7\n"
START = '[[start]]\nname = "@"\nposition = [1, 2]\n'
FILES = {
    "three lines": START,
    "a scene": "[[wall]]\nfrom = [0, 0]\nto = [4, 0]\nheight = 2.5\n" * 6 + START,
    "a TRC file": TRC + ROW * 100,
}
NAMES = {"cp1252": WESTERN, "cp932": JAPANESE} | dict.fromkeys(
    ("utf-8", "utf-8-sig", "utf-16"), f"{WESTERN} {JAPANESE}"
)


def milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times) * 1000


def main() -> None:
    for encoding, names in NAMES.items():
        for kind, template in FILES.items():
            texts = [template.replace("@", name) for name in names.split()]
            right = sum(decode_text(text.encode(encoding)) == text for text in texts)
            print(f"{encoding}, {kind}: {right} of {len(texts)} read right")
    for encoding, name in [("ascii", "Ann"), ("utf-8", "Šárka"), ("cp1252", "Šárka"), ("cp932", "左膝")]:
        data = (TRC.replace("@", name) + ROW * 100_000).encode(encoding)
        ours, told = milliseconds(partial(decode_text, data)), milliseconds(partial(data.decode, encoding))
        print(f"{encoding}, {len(data) / 1e6:.0f} MB: {ours:.0f} ms, and {told:.0f} ms if told the encoding")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XRAPP_STATE"], path = folder, Path(folder, "a.trc")
        path.write_bytes(data)
        print(f"Noting it as an output: {milliseconds(partial(note_output, path)):.0f} ms")


if __name__ == "__main__":
    main()

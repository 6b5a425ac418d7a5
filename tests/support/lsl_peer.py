"""Another program on LSL, which uses nothing of xrapp's. It prints what it read, or when it sent, as JSON."""

import json
import sys
import time

import pylsl


def listen(*names):
    inlets = {name: pylsl.StreamInlet(pylsl.resolve_byprop("name", name)[0], recover=False) for name in names}
    found = {}
    for name, inlet in inlets.items():
        inlet.open_stream()
        found[name] = {"labels": inlet.info().get_channel_labels(), "samples": [], "stamps": []}
        found[name]["correction"] = inlet.time_correction()
    print("ready", flush=True)
    try:
        while True:
            for name, inlet in inlets.items():
                samples, stamps = inlet.pull_chunk(0.01)
                found[name]["samples"] += samples
                found[name]["stamps"] += stamps
    except pylsl.util.LostError:
        print(json.dumps(found))


def send():
    """A 500 Hz amplifier that delivers in late bursts. Its channel `time` is each sample's true UTC."""
    info = pylsl.StreamInfo("Brain Amp", "EEG", 3, 500, "double64", "")
    info.set_channel_labels(["Cz", "time", ""])
    markers = pylsl.StreamOutlet(pylsl.StreamInfo("cues", "Markers", 1, 0, "string", "cues"))
    amplifier, number = pylsl.StreamOutlet(info), 0
    zero, utc = pylsl.local_clock(), min(time.time() - pylsl.local_clock() for _ in range(9))
    for line in sys.stdin:
        if line.strip() == "restart":
            del amplifier
            amplifier = pylsl.StreamOutlet(info)
            continue
        number = max(number, int((pylsl.local_clock() - 0.1 - zero) * 500))
        for stamp in (zero + each / 500 for each in range(number, number + 50)):
            amplifier.push_sample([number, stamp + utc, 7], stamp)
            number += 1
        markers.push_sample([f"Zoë {stamp + utc!r}"], stamp)


{"listen": listen, "send": send}[sys.argv[1]](*sys.argv[2:])

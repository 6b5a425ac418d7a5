"""Reads a server with Vicon's own SDK, which the `motioncapture` wheel holds, and prints JSON.

Run it as a program with a time limit: `python vicon_sdk.py HOST:PORT MODE FRAMES`. It calls C++
through ctypes, so it follows the Itanium ABI of Linux.
"""

import ctypes as c
import importlib.util
import json
import os
import sys

SUCCESS = 2
TEXT = "RKNS0_6StringE"


class Text(c.Structure):
    _fields_ = (("own", c.c_char_p), ("constant", c.c_char_p), ("factory", c.c_void_p))


def answer(*fields):
    return type("Answer", (c.Structure,), {"_fields_": [("result", c.c_int), *fields]})


Count, Rate, Name = answer(("value", c.c_uint)), answer(("value", c.c_double)), answer(("value", Text))
Point = answer(("value", c.c_double * 3), ("hidden", c.c_bool))
Turn = answer(("value", c.c_double * 4), ("hidden", c.c_bool))


def main(address, mode, frames):
    sdk = c.CDLL(importlib.util.find_spec("motioncapture").origin)
    client = c.create_string_buffer(256)
    sdk._ZN18ViconDataStreamSDK3CPP6ClientC1Ev(client)

    def call(name, signature, returns, *arguments):
        constant = "K" if name.startswith("Get") and name != "GetFrame" else ""
        function = sdk[f"_ZN{constant}18ViconDataStreamSDK3CPP6Client{len(name)}{name}E{signature}"]
        function.restype = returns
        return function(client, *(c.byref(Text(None, a)) if isinstance(a, bytes) else a for a in arguments))

    def seen(result):
        return None if result.hidden or result.result != SUCCESS else list(result.value)

    assert call("Connect", TEXT, c.c_int, address.encode()) == SUCCESS
    for kind in ("Marker", "UnlabeledMarker", "Segment"):
        call(f"Enable{kind}Data", "v", c.c_int)
    call("SetStreamMode", "NS0_10StreamMode4EnumE", c.c_int, mode)
    results = []
    while len(results) < frames:
        if call("GetFrame", "v", c.c_int) != SUCCESS:
            continue
        markers, bodies = {}, {}
        for s in range(call("GetSubjectCount", "v", Count).value):
            subject = call("GetSubjectName", "j", Name, s).value.own
            for m in range(call("GetMarkerCount", TEXT, Count, subject).value):
                label = call("GetMarkerName", TEXT + "j", Name, subject, m).value.own
                point = call("GetMarkerGlobalTranslation", TEXT + "S4_", Point, subject, label)
                markers[f"{subject.decode()}:{label.decode()}"] = seen(point)
            root = call("GetSubjectRootSegmentName", TEXT, Name, subject).value.own
            bodies[subject.decode()] = [
                seen(call("GetSegmentGlobalTranslation", TEXT + "S4_", Point, subject, root)),
                seen(call("GetSegmentGlobalRotationQuaternion", TEXT + "S4_", Turn, subject, root)),
            ]
        loose = range(call("GetUnlabeledMarkerCount", "v", Count).value)
        unlabelled = [list(call("GetUnlabeledMarkerGlobalTranslation", "j", Point, i).value) for i in loose]
        number, rate = call("GetFrameNumber", "v", Count).value, call("GetFrameRate", "v", Rate).value
        results.append(
            {"number": number, "rate": rate, "markers": markers, "unlabelled": unlabelled, "bodies": bodies}
        )
    print(json.dumps(results), flush=True)
    os._exit(0)  # The SDK's threads would outlive the interpreter.


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))

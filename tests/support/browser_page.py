"""A stand-in for the page in a headset's browser, written from the protocol's description alone."""

import json
import math
import secrets
import struct
import threading
import time
from contextlib import suppress

import numpy as np
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

STANDING = (0.0, 1.6, 0.0, 0.0, 0.0, 0.0, 1.0)
PARTS = ("head", "left", "right", "left_controller", "right_controller", "recentre")
CLOCK_AHEAD = 1.7e9
"""Seconds by which the page's clock is ahead of `time.perf_counter()`."""


class Page:
    def __init__(self, url, status="entered", token="", **options):
        self.origin, _, self.code = url.rpartition("/")
        self.status, self.token, self.id = status, token, secrets.token_hex(4)
        self.number = self.recentres = 0
        self.view, self.images, self.pulses = {"time": math.nan}, [], []
        self._options = {"origin": self.origin, "proxy": None} | options
        self.thread = None
        self.connect()

    def connect(self):
        """Return once it is welcomed or refused."""
        if self.thread is not None:
            self.thread.join(20)  # The end of the last connection must not pass for this one's answer.
        self.refusal = self.confirmed = None
        self._settled = threading.Event()
        address = self.origin.replace("http", "ws").replace("localhost", "127.0.0.1")
        if self._options["origin"] == self.origin:
            self._options["origin"] = self.origin.replace("localhost", "127.0.0.1")
        self.socket = connect(f"{address}/socket", max_size=None, **self._options).__enter__()
        self._say("hello", protocol=1, page=self.id, code=self.code, token=self.token)
        self.thread = threading.Thread(target=self._listen, args=(self.socket,), daemon=True)
        self.thread.start()
        assert self._settled.wait(20)

    def tell(self, status):
        self.status = status
        self._say("status")

    def pack(self, instant=None, lacking=(), drawn=None, **parts):
        """Return a sample. A hand is (26, 7), of which the palm is left out."""
        parts = {"head": STANDING} | {k: v[1:] if k in ("left", "right") else v for k, v in parts.items()}
        given = [(bit, parts[name]) for bit, name in enumerate(PARTS) if parts.get(name) is not None]
        self.number += 1
        stamp = (time.perf_counter() if instant is None else instant) + CLOCK_AHEAD
        bits, drawn = sum(1 << bit for bit, _ in given), self.view["time"] if drawn is None else drawn
        numbers = b"".join(np.asarray(part, "<f4").tobytes() for _, part in given)
        header = struct.pack("<IHHdd", self.number, bits, self.recentres, stamp, drawn)
        return header + numbers + np.array(lacking, "<u4").tobytes()

    def send(self, *arguments, **parts):
        self.socket.send(self.pack(*arguments, **parts))

    def cut(self):
        """End the connection without a word."""
        self.socket.close_socket()
        self.thread.join(20)

    def _say(self, kind, **fields):
        about = {"status": self.status, "browser": "Test/1.0", "refresh_rate": 72}
        self.socket.send(json.dumps({"type": kind} | about | fields))

    def _listen(self, socket):
        with suppress(ConnectionClosed):
            for text in socket:
                message = json.loads(text)
                if message["type"] == "ping":
                    self._say("pong", sent=message["sent"], time=time.perf_counter() + CLOCK_AHEAD)
                elif message["type"] == "welcome":
                    self.token, self.confirmed = message["token"], message["confirmed"]
                    self._settled.set()
                elif message["type"] == "preload":
                    self.images += message["images"]
                else:
                    self.view = self.view | message
                    self.pulses += message["pulses"]
        self.refusal = socket.protocol.close_rcvd and socket.protocol.close_rcvd.reason
        self._settled.set()

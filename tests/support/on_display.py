"""Runs tests in one other process, on a virtual display: a window cannot open beside an offscreen context."""

import atexit
import functools
import multiprocessing
import os
import runpy
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack

from gl import virtual_display
from requirements import need_tool

_SECONDS = 600


def on_display(test):
    """Decorate a test whose arguments can be pickled. A failed assert shows its line only."""

    @functools.wraps(test)
    def send(**arguments):
        need_tool("gcc")
        try:
            _worker().submit(_run, test.__code__.co_filename, test.__name__, arguments).result(_SECONDS)
        except BrokenProcessPool:
            _worker.cache_clear()
            raise

    return send


@functools.cache
def _worker():
    exits = ExitStack()
    atexit.register(exits.close)
    display = exits.enter_context(virtual_display())["DISPLAY"]
    spawn = multiprocessing.get_context("spawn")
    return exits.enter_context(ProcessPoolExecutor(1, spawn, _use_display, (display,)))


def _use_display(display):
    os.environ["DISPLAY"] = display


@functools.cache
def _load(path):
    return runpy.run_path(path)


def _run(path, name, arguments):
    _load(path)[name].__wrapped__(**arguments)

"""Runs slow jobs beside a live loop, in a process: a thread would hold Python's lock in mid-frame."""

import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from xrapp.errors import XrappError

T = TypeVar("T")


class Worker:
    """Does one job at a time, in order. Unless `is_live`, it does each at once, so a run repeats exactly."""

    def __init__(self, is_live: bool) -> None:
        self._thread = ThreadPoolExecutor(1, "xrapp-stage") if is_live else None
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def submit(self, job: Callable[..., T], *arguments: Any) -> "Future[T]":
        """`job` is a module's function. Its result holds its value, or an XrappError."""
        if self._thread is not None:
            return self._thread.submit(self._call, job, arguments)
        done: Future[T] = Future()
        try:
            done.set_result(job(*arguments))
        except XrappError as error:
            done.set_exception(error)
        return done

    def close(self) -> None:
        self._is_closed = True
        if self._thread is not None:
            if self._process is not None:
                self._process.kill()
            self._thread.shutdown(cancel_futures=True)
            self._end_process()

    def _call(self, job: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        try:
            if self._process is None:
                self._process = _start_process()
            if self._is_closed:
                raise EOFError
            assert self._process.stdin and self._process.stdout
            pickle.dump((job, arguments), self._process.stdin)
            self._process.stdin.flush()
            result = pickle.load(self._process.stdout)  # From our own child, and never stored.
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end_process()
            raise XrappError("The process that calibrates has ended. It is started again.") from None
        if isinstance(result, XrappError):
            raise result
        return result

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with suppress(OSError), process:
                pass


def _start_process() -> subprocess.Popen[bytes]:
    """multiprocessing would run the user's script again, as it spawns on Windows.

    In a group of its own, the process does not hear Ctrl-C. It ends when its input does.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        process_group=None if sys.platform == "win32" else 0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _serve() -> None:
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    warnings.simplefilter("ignore")
    with suppress(EOFError, BrokenPipeError):
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            try:
                result = job(*arguments)
            except XrappError as error:
                result = error
            pickle.dump(result, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()

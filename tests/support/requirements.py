"""Skips for tests that need something from outside the project. In CI such a skip fails."""

import importlib
import os
import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}")
    pytest.skip(reason)


def need_data():
    if not DATA.is_dir():
        missing("needs the real captures in ../shared/data")
    return DATA


def need_tool(name):
    return shutil.which(name) or missing(f"needs the program {name}")


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(f"needs the Python package {name}")

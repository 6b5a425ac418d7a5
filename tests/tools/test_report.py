"""`xrapp doctor --report`, and the advice for a headset driver that does not load."""

import getpass
import os
import platform
import re
import sys
from unittest import mock

import numpy as np
import pytest

from xrapp.net.keys import new_key
from xrapp.tools.doctor import command
from xrapp.tools.doctor.report import anonymise
from xrapp_drivers.openxr import loading


@pytest.fixture
def windows(monkeypatch):
    names = {"USERNAME": "jane.okafor", "USERPROFILE": r"D:\Profiles\Jäne Okafor", "USERDOMAIN": "UNIBE"}
    for name, value in (names | {"COMPUTERNAME": "GAIT-PC7", "XRAPP_KEY": " correct horse "}).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"warm, in D:\Profiles\Jäne Okafor\AppData\xrapp", r"warm, in ~\AppData\xrapp"),
        (r"OSError('d:\\profiles\\JÄNE OKAFOR\\xr.dll')", r"OSError('~\\xr.dll')"),
        ("from D:/Profiles/Jäne Okafor/a.json", "from ~/a.json"),
        (r"add C:\Users\JANEOK~1\python.exe, and", r"add ~\python.exe, and"),
        (r"add C:\Users\Sean O'Brien\OneDrive - Uni Bern\python.exe", r"add ~\OneDrive\python.exe"),
        ("in /home/bo/lab and /Users/cy/lab", "in ~/lab and ~/lab"),
        (r"in \\filer2\share\jane.okafor\x", r"in \\<host>\share\<user>\x"),
        (r"E:\Okafor2024\Jane's Quest on gait-pc7.unibe", r"E:\<user>2024\<user>'s Quest on <host>.<host>"),
        ("the key correct horse, or " + new_key(), "the key <key>, or <key>"),
        (r"C:\Program Files\Oculus\oculus_openxr_64.json", r"C:\Program Files\Oculus\oculus_openxr_64.json"),
    ],
    ids=range(10),
)
def test_names_and_keys_are_taken_out_however_windows_spells_them(windows, text, expected):
    assert anonymise(text) == expected


def test_a_short_name_is_not_cut_out_of_other_words(monkeypatch):
    monkeypatch.setenv("USERNAME", "ann")
    assert anonymise(r"E:\ann_2\x cannot be written") == r"E:\<user>_2\x cannot be written"


def test_the_report_has_the_facts_and_nothing_private(xrapp_cli, tmp_path):
    home, key = tmp_path / "mkowalski", new_key()
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    env |= {"HOME": str(home), "USERPROFILE": str(home), "USER": "mkowalski", "XRAPP_KEY": key}
    env |= {"XR_RUNTIME_JSON": str(home / "gone.json"), "XRAPP_CACHE": str(home / "c"), "TOKEN": "hunter2"}
    xrapp_cli("doctor", "--headset", "--report", "doctor.txt", env=env)
    text = (tmp_path / "doctor.txt").read_text("utf-8")
    for wanted in (f"numpy {np.__version__}", f"~{os.sep}gone.json", "XRAPP_KEY=(set)", "It needs a session"):
        assert wanted in text
    assert "xrapp run --input webxr" in text, "Without a runtime, the browser is offered."
    for private in ("mkowalski", "hunter2", key[-64:], getpass.getuser(), platform.node()):
        assert not re.search(rf"\b{re.escape(private)}\b", text), private


def test_only_its_own_report_is_replaced_without_force(tmp_path):
    from xrapp.errors import XrappError

    path = tmp_path / "notes.txt"
    path.write_text("my notes")
    with mock.patch.object(command, "examine", lambda warm: []):
        with pytest.raises(XrappError, match="--force"):
            command.run_doctor(False, False, path, False)
        with pytest.raises(XrappError, match=r"take\.txt"):
            command.run_doctor(False, False, tmp_path / "take.mcap", True)
        assert path.read_text() == "my notes"
        command.run_doctor(False, False, path, True)
        command.run_doctor(False, False, path, False)
    assert path.read_text("utf-8").startswith("xrapp doctor")


def test_a_crash_of_the_doctor_is_in_the_report(windows, tmp_path):
    crash = mock.patch.object(command, "examine", side_effect=OSError(r"D:\Profiles\Jäne Okafor\x.dll"))
    with crash, pytest.raises(OSError, match="dll"):
        command.run_doctor(False, False, tmp_path / "doctor.txt", False)
    text = (tmp_path / "doctor.txt").read_text("utf-8")
    assert r"OSError: ~\x.dll" in text and "Okafor" not in text


@pytest.mark.parametrize(
    ("system", "error", "advised", "not_advised"),
    [
        ("win32", ModuleNotFoundError("No module named 'xr'"), "pip install pyopenxr", "libgl1"),
        ("win32", FileNotFoundError("openxr_loader.dll"), "--force-reinstall", "pip install pyopenxr"),
        ("linux", AttributeError("glGetError"), "libgl1", "pip install"),
        ("darwin", ModuleNotFoundError("No module named 'xr'"), "macOS has no OpenXR", "pip install"),
    ],
)
def test_the_advice_for_a_driver_that_does_not_load_follows_the_cause(system, error, advised, not_advised):
    with mock.patch.object(loading, "sys", mock.Mock(platform=system, modules=sys.modules)):
        advice = loading._remedy(error)
    assert advised in advice and not_advised not in advice

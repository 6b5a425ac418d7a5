import pytest


@pytest.fixture(autouse=True)
def _no_adb(monkeypatch):
    """Leave alone any real headset that is plugged in."""
    monkeypatch.setattr("xrapp_drivers.headset.listening.which", lambda _: None)

"""The whole test runtime, and runs of the app against it."""

from contextlib import contextmanager

from .actions import ActionPart
from .clock import ClockPart
from .habits import LIKE
from .instance import InstancePart
from .loading import install
from .person import PersonPart
from .session import SessionPart
from .tracking import TrackingPart


class StrictRuntime(InstancePart, ClockPart, SessionPart, TrackingPart, PersonPart, ActionPart):
    """Its attributes are its settings and its faults, and may change between ticks."""

    def __init__(self, like=None, **settings):
        """`like` names the real runtime whose habits it has."""
        settings = (LIKE[like] if like else {}) | settings
        for part in StrictRuntime.__bases__:
            part.__init__(self)
        assert settings.keys() <= vars(self).keys()
        vars(self).update(settings)

    def validation_messages(self):
        """Return all that the layer has written, but for its greeting and its farewell."""
        lines = self.validation.read_text().splitlines()
        return [line for line in lines if line.strip() and "VUID-CoreValidation-" not in line]


@contextmanager
def active_runtime(validate=True, **settings):
    """Yield the runtime. Afterwards no rule may be broken, nothing left open, and the layer silent."""
    runtime = StrictRuntime(**settings)
    runtime.validation = install(runtime, validate)
    try:
        yield runtime
    finally:
        assert not runtime.violations, runtime.violations[:3]
    assert not runtime.validation_messages(), runtime.validation_messages()[:5]
    assert (
        not validate
        or not runtime.calls["xrDestroyInstance"]
        or "is initialized" in runtime.validation.read_text()
    )
    assert not runtime.handles, runtime.handles

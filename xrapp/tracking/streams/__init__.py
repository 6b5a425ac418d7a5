"""What is tracked, one module a stream."""

from xrapp.tracking.streams.body import BODY
from xrapp.tracking.streams.controllers import CONTROLLERS
from xrapp.tracking.streams.hands import HANDS, SHOWN_HANDS
from xrapp.tracking.streams.head import HEAD, SHOWN_HEAD

MEASURED = (HEAD, HANDS, CONTROLLERS)
"""What a headset reports, in tracking space. A Frame and a Reading have each."""
SHOWN = (SHOWN_HEAD, SHOWN_HANDS, BODY)
"""What a Person has, in world space."""

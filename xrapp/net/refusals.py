"""What the user is told when a relay says no or nothing, and when mail does not arrive."""

from collections.abc import Sequence
from typing import Any

from xrapp.net import wire
from xrapp.net.addresses import show_address
from xrapp.net.handshake import Rebuff
from xrapp.net.messages import Refusal, Request


def explain_silence(relay: wire.Address, seconds: float) -> str:
    return (
        f"Nothing answered at {show_address(relay)} in {seconds:g} s. Check that `xrapp relay` or "
        f"`xrapp run --host` runs there, and that no firewall blocks UDP port {relay[1]}."
    )


def explain_loss(relay: wire.Address, is_closed: bool) -> str:
    what = "has ended the room" if is_closed else "does not answer: it has gone, or the network is down"
    return (
        f"The host or relay at {show_address(relay)} {what}. This run goes on alone, "
        "and joins again as soon as it can."
    )


def explain_undelivered(notice: dict[str, Any], my_name: str) -> str:
    """Return a warning if an `undelivered` event concerns us. Missing someone who has left is no fault."""
    sender, receiver, labels = notice.get("sender"), notice.get("receiver"), notice.get("labels")
    causes = {
        "restarted": "whose program has started again",
        "away": "who has been away too long",
        "lost": "because nobody had them any more",
    }
    cause = causes.get(str(notice.get("reason")))
    if my_name not in (sender, receiver) or not cause or not isinstance(labels, list):
        return ""
    which = f": {listed(labels)}" if labels else ""
    count = notice.get("count")
    return f"Marks and messages from {sender!r} did not reach {receiver!r}, {cause}. {count!r} in all{which}."


def listed(labels: Sequence[str]) -> str:
    shown = ", ".join(f"{label!r:.60}" for label in labels[:5])
    return f"{shown} and {len(labels) - 5:,} more" if len(labels) > 5 else shown


def explain_rebuff(reason: Rebuff, version: int, relay: wire.Address) -> str:
    cause = {
        Rebuff.VERSION: f"speaks protocol version {version}, and this xrapp speaks version {wire.VERSION}. "
        "Install the same xrapp on both machines.",
        Rebuff.WRONG_KEY: "has another key. Put its key in XRAPP_KEY, or name the file with --key-file.",
        Rebuff.KEY_NEEDED: "needs a key. Put it in XRAPP_KEY, or name the file with --key-file.",
        Rebuff.KEY_UNEXPECTED: "has no key, and you gave one. Start it with the same key, "
        "or leave out XRAPP_KEY and --key-file to join unprotected.",
    }[reason]
    return f"The relay at {show_address(relay)} {cause}"


def explain_refusal(refusal: Refusal, request: Request, relay: wire.Address) -> str:
    cause = {
        "full": f"is full: its player limit is {refusal.limit}. Wait for a place, or join with --observer.",
        "observers": f"already has {refusal.limit} observers, which is the limit. Wait for one to leave.",
        "closed": "is closed to newcomers. Ask someone in it to open it, or choose another with --room.",
        "scene": "has another scene. Use the same --scene as the others, or choose another with --room.",
        "name": f"already has someone called {request.name!r}. Choose another name with --name.",
        "rooms": f"cannot be made: the relay has its limit of {refusal.limit} rooms. Join one of them.",
    }.get(refusal.reason, f"refused you: {refusal.reason!r}.")
    return f"The room {request.room!r} at {show_address(relay)} {cause}"

"""What the user is told when a relay says no, or nothing."""

from xrapp.net import wire
from xrapp.net.addresses import show_address
from xrapp.net.handshake import Rebuff
from xrapp.net.messages import Refusal, Request


def explain_silence(relay: wire.Address, seconds: float) -> str:
    return (
        f"Nothing answered at {show_address(relay)} in {seconds:g} s. Check that `xrapp relay` or "
        f"`xrapp run --host` runs there, and that no firewall blocks UDP port {relay[1]}."
    )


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

"""`xrapp rooms`."""

from pathlib import Path
from typing import Annotated

import typer

EXAMPLE = "xrapp rooms 192.168.1.20:9000 --key-file lab.key"
_SECONDS = 3.0


def command(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="A relay, or a run with --host.")],
    key_file: Annotated[
        Path | None, typer.Option(metavar="F", help="The room key, if not XRAPP_KEY.")
    ] = None,
) -> None:
    """List a relay's rooms, except the hidden ones."""
    from contextlib import closing

    from xrapp.errors import XrappError
    from xrapp.net.addresses import parse_address, source_for
    from xrapp.net.client import RoomLister
    from xrapp.net.keys import load_key
    from xrapp.net.refusals import explain_silence
    from xrapp.net.udp import UdpPort, open_socket

    relay = parse_address(address)
    lister = RoomLister(relay, load_key(key_file))
    with closing(UdpPort(lister, open_socket(source_for(relay))).start()) as port:
        port.wait_for(lambda: lister.rooms is not None or lister.refusal, _SECONDS)
    if lister.rooms is None:
        raise XrappError(lister.refusal or explain_silence(relay, _SECONDS))
    print("players  observers  entry   room" if lister.rooms else "No rooms are listed.")
    for room in sorted(lister.rooms):
        players = f"{room.players}/{room.settings.max_players}"
        print(f"{players:9}{room.observers:<11}{'closed' if room.settings.closed else 'open':8}{room.name}")

"""`xrapp relay`."""

from pathlib import Path
from typing import Annotated

import typer

EXAMPLE = "xrapp relay 0.0.0.0:9000 --key-file lab.key"


def command(
    address: Annotated[
        str, typer.Argument(metavar="[ADDRESS:]PORT", help="0.0.0.0:PORT serves the network.")
    ],
    key_file: Annotated[
        Path | None, typer.Option(metavar="F", help="The room key, if not XRAPP_KEY.")
    ] = None,
    no_key: Annotated[bool, typer.Option("--no-key", help="Serve the network even without a key.")] = False,
) -> None:
    """Serve rooms to `xrapp run --join`, until Ctrl-C."""
    import time
    from contextlib import closing, suppress
    from queue import Full, Queue

    from xrapp.net.addresses import parse_address, show_address
    from xrapp.net.keys import NO_KEY, load_key
    from xrapp.net.server import Server

    # A Windows console blocks whoever prints while text is selected, so the relay's thread never prints.
    lines: Queue[str] = Queue(maxsize=1000)

    def log(line: str) -> None:
        with suppress(Full):
            lines.put_nowait(f"{time.strftime('%H:%M:%S')} {line}")

    key = load_key(key_file)
    server = Server(parse_address(address, listening=True), key, no_key, log)
    with closing(server), suppress(KeyboardInterrupt):
        protection = "without a key" if key == NO_KEY else "with a key"
        print(f"Listening on {show_address(server.address)} {protection}", flush=True)
        while True:
            time.sleep(0.2)
            while not lines.empty():
                print(lines.get(), flush=True)
    counts = server.relay.counts
    print(
        f"Stopped. Dropped {counts['malformed']:,} invalid datagrams and {counts['too_fast']:,} over a limit."
    )

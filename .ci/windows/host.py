"""Hosts a room on the port given, until its first guest has left. It takes the options of `xrapp run`."""

import xrapp

with xrapp.run(command_line=True) as run:
    run.wait(0.1)
    print("ready", flush=True)
    run.wait_for("peer_left")

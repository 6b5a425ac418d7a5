"""A run in the headset, during which Monado's service is stopped once and killed once."""

import os
import signal

import xrapp

PATIENCE = 60.0


def wait_for(run, status):
    assert run.wait_for("device_status", timeout=PATIENCE, status=status), f"it never became {status}"


with xrapp.run("openxr", command_line=True) as run:
    wait_for(run, "focused")
    run.wait(1.0)
    for restart in (signal.SIGUSR1, signal.SIGUSR2):
        os.kill(int(os.environ["WITH_MONADO_PID"]), restart)
        for status in ("lost", "reconnected", "focused"):
            wait_for(run, status)
        run.wait(1.0)

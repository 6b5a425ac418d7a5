from takes import RECORDINGS, bits

import xrapp
from xrapp.world.world import PARTS


def study():
    """Each part is left alone before and after it is used."""
    with xrapp.run(f"simulator:{RECORDINGS / 'hands.toml'}", headless=True, seconds=1.8) as run:
        states = []
        calls = {
            10: lambda: run.add("block", (0.1, 1.3, -0.4)),
            20: lambda: run.show_text("Look", id="label"),
            30: lambda: run.show("cue", text="+", seconds=0.1),
            50: lambda: run.remove("block"),
            60: lambda: run.place((1, 1)),
            70: lambda: run.add("block", (1.1, 1.3, 0.6)),
            80: lambda: run.add("target", (1.1, 1.3, 0.6), size=0.5, fixed=True),
        }
        for tick, state in enumerate(run):
            states.append(state)
            calls.get(tick, int)()
    return states


def test_passing_over_idle_parts_changes_no_state(monkeypatch):
    usual = study()
    for part in PARTS:
        monkeypatch.setattr(part, "is_idle", False)
    assert usual[-1].props and usual[-1].labels and any(state.stimuli for state in usual)
    assert bits(study()) == bits(usual)

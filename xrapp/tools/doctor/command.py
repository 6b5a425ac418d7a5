"""One call of `xrapp doctor`: which checks it makes, and where their findings go."""

import traceback
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.files import whole_file
from xrapp.outputs import check_output
from xrapp.tools.doctor.machine import examine
from xrapp.tools.doctor.report import line_of, report_text
from xrapp.tracking.finding import Finding, Verdict

_NO_HANDS = (("XR_EXT_hand_tracking", Verdict.MISSING), ("Hands", Verdict.MISSING))
_say = partial(print, flush=True)


def run_doctor(warm: bool, headset: bool, report: Path | None, force: bool) -> None:
    """Print each finding as it is made. The report is written however the checks end."""
    if report is not None:
        if report.suffix.casefold() != ".txt":
            raise XrappError(f"A report is plain text. Name it {report.stem or 'doctor'}.txt.")
        check_output(report, force=force)
    found: list[Finding] = []
    failure = ""
    try:
        for finding in _findings(warm, headset):
            found.append(finding)
            _say(line_of(finding))
    except BaseException:
        failure = traceback.format_exc()
        raise
    finally:
        if report is not None:
            with whole_file(report) as unfinished:
                unfinished.write_text(report_text(found, failure), "utf-8", errors="backslashreplace")
            _say(f"Wrote {report}")


def _findings(warm: bool, headset: bool) -> Iterator[Finding]:
    can_start, offers_hands = False, True
    for finding in examine(warm):
        can_start |= finding[:2] == ("Session", Verdict.OK)
        offers_hands &= finding[:2] not in _NO_HANDS
        yield finding
    if headset and can_start:
        from xrapp.tools.doctor.headset import check_headset

        yield from check_headset(_say, offers_hands)
    elif headset:
        yield Finding("Guided check", Verdict.MISSING, "It needs a session. Mend the lines above first.")

"""What a recording says about itself."""

import json
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from xrapp.errors import XrappError

FORMAT_VERSION = 2
METADATA_NAME = "xrapp"
FRAME_TOPIC, STATE_TOPIC, SNAPSHOT_TOPIC = "/xrapp/frame", "/xrapp/state", "/xrapp/snapshot"
LOG_TOPIC = "/xrapp/log"


@dataclass(frozen=True)
class Header:
    """It is stored as an MCAP metadata record, each value as JSON."""

    version: str
    """Of the xrapp that wrote it."""
    utc_start: float
    """The first tick, in seconds since 1970."""
    first_time: float = 0.0
    """The first tick, in seconds since the run began."""
    name: str = "me"
    scene: dict[str, Any] = field(default_factory=dict)
    """For `parse_scene`."""
    settings: dict[str, Any] = field(default_factory=dict)
    assets: dict[str, str] = field(default_factory=dict)
    """A hash of each thing that the States depend on, such as the library."""
    format: int = FORMAT_VERSION
    devices: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What each device said of itself when the recording began."""
    is_real_time: bool = False
    """Whether a tick's time is when it took place, and not a file's or a script's own."""

    @property
    def started(self) -> datetime:
        return datetime.fromtimestamp(self.utc_start, UTC)

    def log_time(self, time: float) -> int:
        """Return the MCAP time stamp, in nanoseconds since 1970, of a tick's time."""
        return round(self.utc_start * 1e9) + round((time - self.first_time) * 1e9)

    def tick_time(self, log_time: int) -> float:
        return self.first_time + (log_time - round(self.utc_start * 1e9)) / 1e9

    def to_metadata(self) -> dict[str, str]:
        return {key: json.dumps(value) for key, value in asdict(self).items()}

    @staticmethod
    def from_metadata(metadata: dict[str, str], path: Path) -> "Header":
        try:
            if json.loads(metadata["format"]) > FORMAT_VERSION:
                raise XrappError(
                    f"{path} has format version {metadata['format']}, which is too new. Update xrapp."
                )
            keys = (each.name for each in fields(Header))
            header = Header(**{key: json.loads(metadata[key]) for key in keys if key in metadata})
            _ = (
                header.started,
                header.log_time(0.0),
                {**header.scene, **header.settings, **header.assets, **header.devices},
            )
        except (KeyError, TypeError, ValueError, OverflowError, OSError):
            raise XrappError(f"{path} has a damaged header, and cannot be read.") from None
        return header

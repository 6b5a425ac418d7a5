"""Lab Streaming Layer: `--lsl` sends a run's streams, and `--input lsl:NAME` records another device's."""

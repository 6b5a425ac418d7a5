"""Trials: their design, their table of results, and keeping a room in step."""

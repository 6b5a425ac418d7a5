"""Motion matching, as it runs each tick."""

"""Learning joint limits from captures."""

"""What a user's script holds: the run, and its calls."""

"""Things that people act on: doors, buttons and props."""

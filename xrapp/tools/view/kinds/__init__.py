"""One module for each kind of file that `xrapp view` shows.

Each has `FILES`, a few words for messages, and `open_subject(path) -> Subject | None`, which returns None
for a file of another kind.
"""

"""Preparing a library from clips. Nothing here runs in a tick."""

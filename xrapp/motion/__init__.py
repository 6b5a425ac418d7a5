"""Baking motion libraries, and motion matching."""

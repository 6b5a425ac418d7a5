"""Recordings as MCAP files and as arrays."""

"""Animation files."""

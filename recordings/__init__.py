"""Small recordings that xrapp made itself."""

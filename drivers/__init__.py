"""Input adapters, found through the `xrapp.drivers` entry points."""

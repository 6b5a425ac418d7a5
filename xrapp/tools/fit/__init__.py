"""`xrapp fit`: its outputs, its report, and many trials at once."""

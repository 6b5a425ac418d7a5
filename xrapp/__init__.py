"""Real hands, motion-matched bodies and shared rooms for VR research, recorded and replayed exactly."""

__version__ = "0.1.0"

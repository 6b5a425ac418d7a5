"""The wire format, rooms and the relay."""

"""The loop that wires drivers, the world and outputs together."""

"""Limits on the rotation of a ball joint: Euler boxes, elliptic cones and implicit surfaces."""

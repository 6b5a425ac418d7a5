"""Rotations, poses, springs and axis conversions."""

"""Meshes that follow the humanoid: anyone's avatar, and the built-in mannequin."""

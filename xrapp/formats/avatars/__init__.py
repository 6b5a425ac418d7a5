"""Avatars from glTF, GLB and VRM files."""

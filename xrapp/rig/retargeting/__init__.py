"""From motion on any skeleton to the humanoid."""

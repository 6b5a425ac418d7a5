"""Hand captures and hand meshes."""

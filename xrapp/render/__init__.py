"""Drawing States with OpenGL."""

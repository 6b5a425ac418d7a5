"""The scene, the people in it, and the step from Frame to State."""

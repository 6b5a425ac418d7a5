"""`xrapp view`: one frame of camera, timeline and panel, round whatever a file holds."""

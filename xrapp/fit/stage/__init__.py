"""A live stage: labelling points, following subjects, and lining the stage up with a headset."""

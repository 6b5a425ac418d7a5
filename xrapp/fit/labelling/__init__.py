"""Gives points the labels of a calibrated model's markers, in a file or frame by frame."""

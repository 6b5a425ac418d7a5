"""Fitting skeletons to markers, and learning joint limits."""

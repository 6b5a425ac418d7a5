"""Inverse kinematics on OpenSim's models, in their own coordinates."""

"""Skeletons, the humanoid, IK, retargeting and skinned meshes."""

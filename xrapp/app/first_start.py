"""Whether a run will find its kernels compiled, or must tell the user to wait."""

from xrapp.cache import module_folder

EVERY_RUN = ("xrapp.spatial.pose", "xrapp.hands.gestures", "xrapp.hands.hinges", "xrapp.motion.search")
"""A sample of the modules whose kernels every run compiles."""


def is_cache_warm() -> bool:
    return all(any(module_folder(name).glob("*.bin")) for name in EVERY_RUN)

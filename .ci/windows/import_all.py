"""Imports every module of the installed product."""

import importlib
import pkgutil

for name in ("xrapp", "xrapp_drivers"):
    package = importlib.import_module(name)
    assert "site-packages" in package.__file__, package.__file__
    for module in pkgutil.walk_packages(package.__path__, f"{name}."):
        importlib.import_module(module.name)

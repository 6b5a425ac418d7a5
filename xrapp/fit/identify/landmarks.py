"""Which of a humanoid model's markers sit on which landmarks and regions, whatever their labels."""

import numpy as np

from xrapp.fit.identify import sites
from xrapp.fit.identify.names import read_names
from xrapp.fit.identify.search import assign
from xrapp.fit.model import Model
from xrapp.rig import humanoid


def marker_sites(model: Model) -> list[sites.Site]:
    """Return the site of each marker of a humanoid, calibrated or not.

    A model stores no sites, so they are read from its markers' names, offsets and spreads. Calibration
    keeps the spread that a site gave its marker.
    """
    size = np.linalg.norm(model.offsets[1:], axis=1).sum()
    size /= np.linalg.norm(humanoid.DEFAULT_OFFSETS[1:], axis=1).sum()
    away = (model.marker_offsets[:, None] / size - sites.OFFSETS) / np.hypot(sites.SPREADS, 0.012)
    costs = 5 * np.log1p((away**2).sum(axis=2) / 8) + np.log(sites.SPREADS).sum(axis=1)
    spreads = np.array([marker.spread for marker in model.markers]).reshape(-1, 1, 3)
    given = np.array([site.spread if site.is_landmark else site.spread.clip(0.02) for site in sites.SITES])
    costs -= 10 * np.isclose(spreads, given).all(axis=2)
    costs += read_names(model.marker_names).costs[:, :-1].clip(None, 20)
    costs += 1e3 * (model.marker_segments[:, None] != sites.SEGMENTS)
    return [sites.SITES[k] for k in assign(np.column_stack([costs, np.full(len(costs), 1e6)]))]


def find_landmarks(model: Model) -> dict[str, int]:
    """Return the index of the marker on each landmark that has one, such as `LASI`, `C7` or `RAA`."""
    return {site.name: k for k, site in enumerate(marker_sites(model)) if site.is_landmark}

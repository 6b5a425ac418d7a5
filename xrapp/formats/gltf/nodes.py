"""A glTF's tree of nodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xrapp.errors import XrappError
from xrapp.formats.gltf.document import Document, Json
from xrapp.spatial import quat
from xrapp.spatial.types import Floats, Ints

MAX_NODES = 100_000


@dataclass(frozen=True, eq=False)
class Nodes:
    """All nodes by the file's own indices, with their transforms relative to their parents."""

    names: tuple[str, ...]
    parents: Ints
    """(N,): -1 for a root. A parent may come after its child."""
    order: Ints
    """(N,): the indices, by depth."""
    translations: Floats
    """(N, 3)."""
    rotations: Floats
    """(N, 4)."""
    scales: Floats
    """(N, 3)."""

    def world(self, posed: tuple[Floats, Floats, Floats] | None = None) -> Floats:
        """Return world matrices (..., N, 4, 4) at rest, or for what `Animation.sample` gives."""
        translations, rotations, scales = posed or (self.translations, self.rotations, self.scales)
        matrices = quat.to_transform(translations, rotations)
        matrices[..., :3, :3] *= scales[..., None, :]
        for level in self._levels:
            matrices[..., level, :, :] = matrices[..., self.parents[level], :, :] @ matrices[..., level, :, :]
        return matrices

    @cached_property
    def _levels(self) -> list[Ints]:
        """The nodes below the roots, grouped by their depth."""
        depths = np.zeros(len(self.parents) + 1, int)
        for node in self.order.tolist():
            depths[node] = depths[self.parents[node]] + 1
        return np.split(self.order, np.flatnonzero(np.diff(depths[self.order])) + 1)[1:]


def read_nodes(document: Document) -> Nodes:
    """Return the tree. A node with two parents, or one that is its own ancestor, is refused."""
    with document.checking():
        entries = document.items("nodes")
        if len(entries) > MAX_NODES:
            raise XrappError(f"{document.path} has more than {MAX_NODES:,} nodes. Join its meshes.")
        parents = np.full(len(entries), -1)
        for node, entry in enumerate(entries):
            for child in entry.get("children", []):
                if parents[document.index("nodes", child)] >= 0:
                    raise ValueError(f"nodes[{child}] has two parents")
                parents[child] = node
        order = np.flatnonzero(parents < 0).tolist()
        for node in order:
            order += entries[node].get("children", [])
        if len(order) < len(entries):
            raise ValueError("its nodes form a cycle")
        rows = np.array([_local_transform(entry) for entry in entries]).reshape(-1, 10)
        rotations = np.where(rows[:, 3:7].any(1, keepdims=True), quat.normalize(rows[:, 3:7]), quat.IDENTITY)
        names = tuple(str(entry.get("name") or f"node{node}") for node, entry in enumerate(entries))
        nodes = Nodes(names, parents, np.array(order, int), rows[:, :3], rotations, rows[:, 7:])
        if not (np.abs(nodes.world()) < 1e12).all():
            raise ValueError("a node's transform is out of range")
        return nodes


def shown_nodes(document: Document, nodes: Nodes) -> list[int]:
    """Return the nodes of the default scene, or all of them if the file has no scene."""
    roots = np.flatnonzero(nodes.parents < 0).tolist()
    if document.items("scenes"):
        roots = document.item("scenes", document.root.get("scene", 0)).get("nodes", [])
    shown = {document.index("nodes", root) for root in roots}
    for node in nodes.order.tolist():
        if nodes.parents[node] in shown:
            shown.add(node)
        extensions = document.item("nodes", node).get("extensions", {})
        if not extensions.get("KHR_node_visibility", {}).get("visible", True):
            shown.discard(node)
    return sorted(shown)


def decompose(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    """Split matrices (..., 4, 4) into translations, rotations and scales. A mirror has a negative X scale."""
    linear = matrices[..., :3, :3]
    scales = np.linalg.norm(linear, axis=-2)
    scales[..., 0] *= np.where(np.linalg.det(linear) < 0, -1, 1)
    rotations = quat.from_matrix(linear / np.where(scales == 0, 1, scales)[..., None, :])
    return matrices[..., :3, 3], rotations, scales


def _local_transform(entry: Json) -> Floats:
    if "matrix" in entry:
        return np.concatenate(decompose(np.array(entry["matrix"], float).reshape(4, 4).T))
    defaults = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
    return np.concatenate([np.array(entry.get(k, v), float).reshape(len(v)) for k, v in defaults.items()])

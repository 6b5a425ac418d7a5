"""The humanoid bone map of VRM 0.x and 1.0."""

from xrapp.formats.gltf.document import Document


def read_bone_map(document: Document) -> dict[str, int]:
    """Return the node of each bone by VRM's name for it, or nothing if the file is no VRM."""
    with document.checking():
        extensions = document.root.get("extensions", {})
        if newer := extensions.get("VRMC_vrm") or extensions.get("VRMC_vrm_animation"):
            bones = newer.get("humanoid", {}).get("humanBones", {})
            pairs = [(name, bone.get("node", -1)) for name, bone in bones.items()]
        else:
            bones = extensions.get("VRM", {}).get("humanoid", {}).get("humanBones", [])
            pairs = [(bone["bone"], bone.get("node", -1)) for bone in bones]
        return {str(name): document.index("nodes", node) for name, node in pairs if node != -1}

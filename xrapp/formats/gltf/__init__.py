"""glTF 2.0: `.gltf`, `.glb` and `.vrm`. What is read stays in the file's own units and axes."""

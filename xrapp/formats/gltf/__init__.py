"""The reader of glTF 2.0: `.gltf`, `.glb` and `.vrm`. Everything stays in the file's own units and axes."""

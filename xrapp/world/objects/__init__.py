"""One module for each kind of object in a scene. `scene_file.KINDS` lists them."""

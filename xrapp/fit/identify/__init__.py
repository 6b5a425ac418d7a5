"""Works out where on the body each marker of any marker set sits, from its name, its place and its motion."""

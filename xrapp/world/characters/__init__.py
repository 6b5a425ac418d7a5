"""Characters that a scene or a script directs: their orders, how they carry them out, and who owns each."""

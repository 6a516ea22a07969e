"""Jobs over frames: the source that they read, and the baking, auditing and drawing of it."""

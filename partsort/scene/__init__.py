"""Scenes: the value, its TOML, its .pscene and its player."""

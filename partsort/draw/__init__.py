"""Sprites to pixels, and the audit of what an eye would see."""

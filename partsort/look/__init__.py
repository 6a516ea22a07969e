"""How particles look: textures, and the way that a sprite wears one."""

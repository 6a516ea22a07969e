"""When particles are born, and where they are at any time."""

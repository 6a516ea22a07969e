"""Which particle is drawn first: cameras, each kind of order, and their audit."""

"""The compressed formats of Gaussian splats. Each is read into the columns of a plain splat PLY."""

"""A strict stand-in for pycuda."""

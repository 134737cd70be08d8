"""Compiles the kernels into numba's cache before they are needed, on several cores at once."""

"""CUDA kernels and their launchers. Every module here loads without CuPy."""

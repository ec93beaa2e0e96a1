"""Convolution kernels. Each has a plan, which fixes its grid and launches it."""

"""Kernelscope: see what a GPU job is doing, and measure whether the GPU is worth it."""

__version__ = "0.1.0"

"""Our implementations beside PyTorch, JAX, cuDNN, cuBLAS, OpenCV, NumPy and scikit-learn."""

"""Kernels that fit RANSAC's trials and count their inliers."""

"""The Tensor tab's kernels: small changes to a tensor, and copies on the device."""

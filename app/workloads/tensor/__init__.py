"""An NCHW tensor with a host copy and a device copy, and what moving its bytes costs."""

from app.workloads.tensor.workload import TensorWorkload

WORKLOAD = TensorWorkload()

// Changes a tensor where it lies on the device, one element for each thread. The host's copy
// knows nothing of it until a download.
//
// grid: ceil(count / blockDim.x)
#ifndef ELEMENT
#define ELEMENT float
#endif

enum Change { ADD_CHANNEL, ADD_ONE, DOUBLE, RELU };

extern "C" __global__ void change(ELEMENT* values, int count, int channels, int plane, int which) {
  const int offset = blockIdx.x * blockDim.x + threadIdx.x;
  if (offset >= count) return;

  // Memory has no shape, so the channel is worked out from the offset. `plane` is height x width.
  const unsigned channel = offset / plane % channels;
  // Each sum has an unsigned term, so that an int wraps round, as in NumPy.
  const ELEMENT value = values[offset];
  switch (which) {
    case ADD_CHANNEL: values[offset] = value + channel; break;
    case ADD_ONE: values[offset] = value + 1u; break;
    case DOUBLE: values[offset] = value * 2u; break;
    case RELU: values[offset] = value < 0 ? 0 : value; break;
  }
}

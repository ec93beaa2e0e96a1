// Each thread copies four elements with one load and one store of 16 bytes. Four times as many
// bytes are then on their way at once, which hides more of the memory's delay.
//
// grid: ceil(count / (4 * blockDim.x))
extern "C" __global__ void copy_elements(const unsigned* __restrict__ source,
                                         unsigned* __restrict__ target, int count) {
  const int index = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (index + 4 <= count) {
    *reinterpret_cast<uint4*>(target + index) = *reinterpret_cast<const uint4*>(source + index);
  } else {
    for (int last = index; last < count; ++last) target[last] = source[last];  // up to three
  }
}

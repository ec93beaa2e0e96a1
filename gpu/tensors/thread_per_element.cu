// Each thread copies one element of 4 bytes. Neighbouring threads touch neighbouring addresses,
// so a warp's 32 loads merge into one request for 128 bytes.
//
// grid: ceil(count / blockDim.x)
extern "C" __global__ void copy_elements(const unsigned* __restrict__ source,
                                         unsigned* __restrict__ target, int count) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) target[index] = source[index];
}

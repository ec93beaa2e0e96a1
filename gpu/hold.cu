// Keeps the stream busy for a while, so that the host can queue work behind it. The queued work
// then runs back to back, and its time does not include Python's.
//
// grid: 1    block: 1
extern "C" __global__ void hold(long long cycles, int* done) {
  const long long start = clock64();
  while (clock64() - start < cycles) {}
  *done = 1;
}

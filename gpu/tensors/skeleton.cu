// Exercise: copy an array on the device.
//
//   source  `count` elements of 4 bytes, aligned to 16 bytes: 10, 13, 16 and so on
//   target  room for as many. Every one must be written, and nothing past them.
//   count   from 1 up, and seldom a multiple of the block's size
//
// It is launched with blocks of 256 threads, enough for one thread for each element. Start with
// that. Then set a smaller grid, give each thread more to do, and compare with `device-copy` at
// a copy size of 100 MB.
//
// grid: ceil(count / 256)    block: 256
extern "C" __global__ void copy_elements(const unsigned* __restrict__ source,
                                         unsigned* __restrict__ target, int count) {
}

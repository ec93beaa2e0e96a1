// Exercise: give each thread one output of the convolution.
//
//   output[image][filter][y][x] = bias + the sum over channel, i and j of
//     weights[filter][channel][i][j] * input[image][first + channel][row][column]
//
//   first  = filter / s.group_filters * s.group_channels, and channel < s.group_channels
//   row    = y * s.stride_y - s.pad_top  + i * s.dilation_y,    i < s.kernel_height
//   column = x * s.stride_x - s.pad_left + j * s.dilation_x,    j < s.kernel_width
//
// input    [s.images][s.channels][s.height][s.width], of float, or of 8 or 16-bit samples
// weights  [s.filters][s.group_channels][s.kernel_height][s.kernel_width]
// output   [s.images][s.filters][s.out_height][s.out_width]
//
// Two functions take care of the padding and the bias:
//   read_input(plane, s, row, column)    `plane` points to one channel of one image
//   write_output(output, bias, s, image, filter, y * s.out_width + x, sum)
//
// The grid covers x from 0 to s.out_width and y from s.first_row to s.end_row, with threads to
// spare at the edges. blockIdx.z counts the planes, image * s.filters + filter, up to 65,535 at a
// time.
//
// grid: (columns / 32, rows / 8, output planes)    block: (32, 8)
#include "shape.cuh"

extern "C" __global__ void convolve(const INPUT* __restrict__ input,
                                    const float* __restrict__ weights,
                                    const float* __restrict__ bias, OUTPUT* __restrict__ output,
                                    Shape s) {
}

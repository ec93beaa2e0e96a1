// Exercise: the backward pass. The forward pass has run, and the update follows yours.
//
// The loss is the sum over the batch of error^2, where
//   h[unit] = activate(sum over input of x[input] * w1[input * hidden + unit])
//   error   = sum over unit of h[unit] * w2[unit] + bias - y
// slope(h[unit]) gives the activation's derivative.
//
// Write all inputs * hidden + hidden + 2 elements of `gradient`: the loss's derivative for each of
// `weights`, in the same order, and then the loss itself.
//
// grid: one thread for each element of `gradient`, rounded up to blocks of 256
#include "network.cuh"

extern "C" __global__ void weight_gradients(
    const float* __restrict__ x,        // the whole table, rows x inputs
    const int* __restrict__ rows,       // which of its rows make up this batch
    const float* __restrict__ h,        // batch x hidden activations
    const float* __restrict__ errors,   // batch predictions, less their targets
    const float* __restrict__ weights,  // w1 (inputs x hidden), w2 (hidden), the output's bias
    int inputs, int hidden, int batch, float* __restrict__ gradient) {
}

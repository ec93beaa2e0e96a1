"""Training a network with one hidden layer on the GPU."""

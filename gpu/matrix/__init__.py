"""Matrix products and the rest of the algebra, on two-dimensional views of device arrays."""

"""Reading and writing tables, images, arrays and experiments."""

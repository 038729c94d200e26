"""Finding the real compiler and its tools, and running them."""

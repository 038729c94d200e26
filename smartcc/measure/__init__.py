"""Running programs under limits, comparing what they produce, and timing them."""

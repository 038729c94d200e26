"""Running programs and test suites under limits, comparing their output, and timing them."""

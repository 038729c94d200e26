"""gcc's raw SSA dump."""

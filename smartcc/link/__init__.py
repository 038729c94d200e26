"""What a link reads and writes, and how LTO objects take the place of ordinary objects in it."""

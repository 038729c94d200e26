"""What a link reads and writes, and how LTO twins take the place of ordinary objects in it."""

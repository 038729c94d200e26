"""What a link reads and writes, and how LTO objects replace its ordinary objects."""

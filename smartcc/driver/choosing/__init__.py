"""What each unit gets: its locked, tuned or predicted recipe."""

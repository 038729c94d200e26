"""What a unit's code shows: its features, and the limits that keep its behaviour."""

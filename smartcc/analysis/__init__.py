"""What a unit's code shows: its features, and the guards that keep its behaviour."""

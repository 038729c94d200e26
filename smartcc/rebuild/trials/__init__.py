"""Building, checking and scoring plans, here or on a cluster."""

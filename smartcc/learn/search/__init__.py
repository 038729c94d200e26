"""Search spaces and ask/tell strategies, which know no compiler and no store."""

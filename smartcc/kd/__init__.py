"""Everything that smartcc stores: the knowledge database, the journal and derived answers."""

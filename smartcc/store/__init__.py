"""Everything that smartcc stores: the knowledge database (KD), the journal, settings and caches."""

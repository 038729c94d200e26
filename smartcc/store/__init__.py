"""All that is stored: the knowledge database (KD), the journal, settings and caches."""

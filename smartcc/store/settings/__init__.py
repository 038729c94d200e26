"""Variables, smartcc.toml and config.toml. Every compile reads these."""

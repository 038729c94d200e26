"""Settings from environment variables, smartcc.toml and config.toml. Every compile reads them."""

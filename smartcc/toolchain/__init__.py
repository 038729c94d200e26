"""gcc and clang: option tables, identity, probes, and recipes turned into commands."""

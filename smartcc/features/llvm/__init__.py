"""LLVM's textual IR."""

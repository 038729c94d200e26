"""One compiler call, from its arguments to its exit status. Imports here cost every build."""

"""One compiler call, from its arguments to its exit status. Imports here slow every build."""

"""Files that ship with the package: the demo's pictures and the built-in vocabulary."""

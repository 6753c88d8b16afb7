"""Tables of photos, in the files and with the conventions that people and programs use."""

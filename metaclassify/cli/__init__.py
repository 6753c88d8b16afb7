"""The command line: one thin module a command, which parses, calls the library and prints."""

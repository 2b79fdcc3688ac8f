"""One file a command: arguments in, text out."""

"""Files and processes, with nothing about doors or faces."""

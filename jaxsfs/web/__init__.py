"""A local page over the command. Each step is one command, run in a process of its own."""

"""One module for each peer. These run in the virtual environment, each in a process of its own."""

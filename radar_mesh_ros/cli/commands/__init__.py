"""One module for each command of `radar-mesh`, with `arguments` and `run`."""

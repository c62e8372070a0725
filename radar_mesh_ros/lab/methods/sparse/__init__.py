"""The networks, data and losses of the `default` preset for a sparse radar."""

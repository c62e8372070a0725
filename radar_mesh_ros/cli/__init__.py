"""The `radar-mesh` command. Each module has `arguments(parser)` and `run(args)`, and imports lazily."""

"""Several nodes of the production code, on a virtual clock, over ports that fail. See `run`."""

"""A sweep: a grid of runs from one TOML file, and its table of results."""

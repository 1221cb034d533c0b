"""Times one target on many machines, here or on a Dask cluster. docs/reference/sweeps.md is its manual."""

"""Times one target on many machines, with Dask. docs/sweeps.md is its manual."""

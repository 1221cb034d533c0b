"""Multi2Sim's configuration files as a machine, and our results as its reports. docs/multi2sim.md has the mapping."""

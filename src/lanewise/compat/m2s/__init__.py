"""Multi2Sim's configuration files as a machine, and our results as its reports. See docs/reference/multi2sim.md."""

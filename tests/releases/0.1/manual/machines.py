from lanewise.machines import load_machine

machine = load_machine("hd7970", {"gpu.compute_units": 8})
machine.memory.l2.banks  # 12  # noqa: B018

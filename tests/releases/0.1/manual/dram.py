from lanewise.machines.dram import Gddr5


class Hot(Gddr5):
    t_refi = 950

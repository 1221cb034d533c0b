from lanewise.system.cpu.splits import Split


class SpareTheTail(Split):
    def kept_for_cpu(self):  # how many of the last of self.groups the GPU may not start
        return 4

    def cpu_takes_more(self, left, pace):  # the GPU has `left` to finish, and finished `pace` during this thread's last
        return left > self.groups // 2

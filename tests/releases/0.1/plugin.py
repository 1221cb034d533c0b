from collections import Counter


class WritesByLine:
    def on_launch(self, launch):
        print(launch.kernel, launch.global_size, launch.local_size, launch.global_offset)
        self.written, self.groups = Counter(), []

    def on_work_group(self, group):
        self.groups.append((group.id, group.size))

    def on_access(self, access):
        if access.kind == "write" and access.space == "global":
            self.written[access.instruction.line, access.buffer] += access.size * len(access.lanes)

    def on_launch_end(self, result):
        print(result.outcome, self.groups, sorted(self.written.items()))

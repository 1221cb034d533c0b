from collections import Counter


class WritesByLine:
    def on_launch(self, launch):
        self.written = Counter()

    def on_access(self, access):
        if access.kind == "write" and access.space == "global":
            self.written[access.instruction.line, access.buffer] += access.size * len(access.lanes)

    def on_launch_end(self, result):
        print(result.kernel, dict(self.written))

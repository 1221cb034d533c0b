from lanewise.timing.cpu.predictors import Predictor


class LastOutcome(Predictor):
    def __init__(self, shape):  # the machine's cpu.branches
        super().__init__(shape)
        self.outcomes = {}

    def predict(self, address):  # on wrong paths too
        return self.outcomes.get(address, False)

    def update(self, address, taken):  # at once after each prediction on the right path
        self.outcomes[address] = taken

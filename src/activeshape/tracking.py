"""Following objects through the frames of a video."""


class Tracker:
    def __init__(self, model="face", max_objects=None):
        self.model = model
        self.max_objects = max_objects

    def update(self, frame):
        return dict(enumerate(self.model.locate(frame, self.max_objects)))

"""dlib's HOG detector and ensemble of regression trees."""

import functools
from importlib.util import find_spec
from pathlib import Path

import dlib
from peer_worker import pixels, serve

NINE = [36, 39, 42, 45, 48, 54, 30, 51, 57]
MODELS = Path(find_spec("face_recognition_models").origin).with_name("models")  # the package itself does not import

detector = dlib.get_frontal_face_detector()
trained = {}


@functools.cache
def face_predictor():
    return dlib.shape_predictor(str(MODELS / "shape_predictor_68_face_landmarks.dat"))


def rectangle(image, box):
    left, top, width, height = box or (0, 0, image.shape[1] - 1, image.shape[0] - 1)
    return dlib.rectangle(round(left), round(top), round(left + width), round(top + height))


def points(shape):
    return [(point.x, point.y) for point in shape.parts()]


def nine(shapes):
    return [points(max(shapes, key=lambda shape: shape.rect.area()))[index] for index in NINE] if shapes else []


def given_box(path, box):
    """From its own detector's box, which its model was trained on, whenever it finds one."""
    image, predictor = pixels(path), face_predictor()
    start = max(detector(image, 0), key=dlib.rectangle.area, default=rectangle(image, box))
    return lambda: [predictor(image, start)], nine


def all_faces(path):
    predictor = face_predictor()

    def call():
        image = dlib.load_grayscale_image(path)
        return [predictor(image, box) for box in detector(image, 0)]

    return call, nine


def train(samples, scheme):
    """Large sets take deeper trees and a higher rate; small ones are oversampled to about 3000 starts."""
    options = dlib.shape_predictor_training_options()
    options.num_threads = 1
    options.oversampling_amount = max(8, min(300, 3000 // len(samples)))
    settings = (0.1, 4, 0.05) if len(samples) > 1000 else (0.05, 3, 0.1)
    options.nu, options.tree_depth, options.oversampling_translation_jitter = settings
    images, objects = [pixels(sample["path"], mirrored=sample["mirrored"]) for sample in samples], []
    for image, sample in zip(images, samples, strict=True):
        parts = dlib.points([dlib.point(round(x), round(y)) for x, y in sample["shape"]])
        objects.append([dlib.full_object_detection(rectangle(image, sample["box"]), parts)])
    return lambda: trained.update(model=dlib.train_shape_predictor(images, objects, options)), lambda _: []


def fit_trained(path, box):
    image = pixels(path)
    return lambda: trained["model"](image, rectangle(image, box)), points


serve(given_box, all_faces, train, fit_trained)

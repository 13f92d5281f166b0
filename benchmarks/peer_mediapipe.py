"""MediaPipe's face mesh, without the slower refinement of the irises and lips."""

import cv2
from mediapipe.python.solutions.face_mesh import FaceMesh
from peer_worker import pixels, serve

NINE = [33, 133, 362, 263, 61, 291, 4, 0, 17]

still, moving = (FaceMesh(static_image_mode=static, max_num_faces=1) for static in (True, False))


def nine(result, image):
    height, width = image.shape[:2]
    faces = result.multi_face_landmarks or []
    return [(face.landmark[i].x * width - 0.5, face.landmark[i].y * height - 0.5) for face in faces for i in NINE]


def one_face(path):
    def call():
        image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
        return still.process(image), image

    return call, lambda result: nine(*result)


def track(path, first):
    frame = pixels(path, "RGB")
    if first:
        moving.reset()
    return lambda: moving.process(frame), lambda result: nine(result, frame)


serve(one_face, track)

"""Label images with MediaPipe's face mesh: python teacher.py OUTPUT.npy < LIST_OF_IMAGES

It needs mediapipe==0.10.21 and nothing of this project, so it can run in an environment of its own. The output is
(images, 2, 478, 3): the mesh of each image and that of its mirror image, in their own pixels; NaN where there is none.
"""

import sys

import cv2
import mediapipe
import numpy as np
from google.protobuf import text_format
from mediapipe.framework.calculator_pb2 import CalculatorGraphConfig
from mediapipe.framework.formats.rect_pb2 import NormalizedRect
from mediapipe.python.solution_base import SolutionBase

NO_MESH = np.full((478, 3), np.nan)
LEFT_EYE, RIGHT_EYE = 33, 263  # the outer corners
VIEW = 1.5  # the side of the square that the mesh's network expects, in sizes of the face
MESH_WITHOUT_DETECTOR = """
    input_stream: "image"  input_stream: "roi"  output_stream: "mesh"  input_side_packet: "irises"
    node {
        calculator: "FaceLandmarkCpu"
        input_stream: "IMAGE:image"  input_stream: "ROI:roi"  output_stream: "LANDMARKS:mesh"
        input_side_packet: "WITH_ATTENTION:irises"
    }
"""


class Teacher:
    """Finds a face, then looks again from where it lies, as MediaPipe does in video: the second look is more exact."""

    def __init__(self) -> None:
        self.detector = mediapipe.solutions.face_mesh.FaceMesh(
            True, refine_landmarks=True, min_detection_confidence=0.3
        )
        graph = text_format.Parse(MESH_WITHOUT_DETECTOR, CalculatorGraphConfig())
        self.mesher = SolutionBase(graph_config=graph, side_inputs={"irises": True})

    def label(self, rgb: np.ndarray) -> np.ndarray:
        """The meshes of the face at the centre of an image, and of its mirror image."""
        flipped, width = np.ascontiguousarray(rgb[:, ::-1]), rgb.shape[1]
        first = self.find(rgb)
        if np.isnan(first).any():
            first = self.look(rgb, np.array(rgb.shape[1::-1]) / 2, 0.93 * VIEW * width, 0)
        if np.isnan(first).any():
            return np.array([NO_MESH, NO_MESH])
        low, high = first[:, :2].min(0), first[:, :2].max(0)
        (x, y), side = (low + high + 1) / 2, VIEW * (high - low).max()
        across, down, _ = first[RIGHT_EYE] - first[LEFT_EYE]
        roll = np.arctan2(down, across)
        return np.array([self.look(rgb, (x, y), side, roll), self.look(flipped, (width - x, y), side, -roll)])

    def find(self, rgb: np.ndarray) -> np.ndarray:
        margin = max(rgb.shape) // 5  # the detector misses a face that fills the image
        padded = cv2.copyMakeBorder(rgb, *[margin] * 4, cv2.BORDER_REPLICATE)
        faces = self.detector.process(padded).multi_face_landmarks
        return in_pixels(faces[0], padded) - (margin, margin, 0) if faces else NO_MESH

    def look(self, rgb: np.ndarray, centre: tuple[float, float], side: float, roll: float) -> np.ndarray:
        height, width = rgb.shape[:2]
        x, y = centre
        roi = NormalizedRect(x_center=x / width, y_center=y / height, width=side / width, height=side / height)
        roi.rotation = roll
        face = self.mesher.process({"image": rgb, "roi": roi}).mesh
        return in_pixels(face, rgb) if face else NO_MESH


def in_pixels(face: object, rgb: np.ndarray) -> np.ndarray:
    height, width = rgb.shape[:2]
    return np.array([(p.x, p.y, p.z) for p in face.landmark]) * (width, height, width) - (0.5, 0.5, 0)


def square(path: str) -> np.ndarray:
    """An image in RGB, widened right or down to a square: only on those is a turned view placed rightly."""
    rgb = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
    height, width = rgb.shape[:2]
    return cv2.copyMakeBorder(rgb, 0, max(width - height, 0), 0, max(height - width, 0), cv2.BORDER_REPLICATE)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    teacher = Teacher()
    np.save(sys.argv[1], np.array([teacher.label(square(path)) for path in sys.stdin.read().splitlines()], np.float32))

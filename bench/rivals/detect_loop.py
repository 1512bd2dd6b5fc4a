"""detect_loop.py VIDEO MODEL OUTPUT [--track]: a YOLOX or YOLOv8 over a video, into JSON Lines, as
one would write it with OpenCV and ONNX Runtime."""

import json
import sys
from typing import Any

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

Array = NDArray[Any]


class Detector:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path)
        port = self.session.get_inputs()[0]
        self.name, self.side = port.name, port.shape[2]
        _, rows, columns = self.session.get_outputs()[0].shape
        self.is_yolox = rows > columns
        counts = {stride: range(self.side // stride) for stride in (8, 16, 32)}
        self.cells = np.array([(x, y, s) for s, n in counts.items() for y in n for x in n])

    def __call__(self, frame: Array, least: float) -> tuple[Array, Array, Array]:
        """Boxes as corners, scores and classes."""
        factor = self.side / max(frame.shape[:2])
        small = cv2.resize(frame, None, fx=factor, fy=factor)
        padded = np.full((self.side, self.side, 3), 114, np.uint8)
        padded[: small.shape[0], : small.shape[1]] = small
        scale = 1 if self.is_yolox else 1 / 255
        blob = cv2.dnn.blobFromImage(padded, scale, swapRB=not self.is_yolox)
        rows = self.session.run(None, {self.name: blob})[0][0]
        if self.is_yolox:
            kept = rows[:, 4] >= least
            rows, cells = rows[kept], self.cells[kept]
            centres = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
            sizes, classes = np.exp(rows[:, 2:4]) * cells[:, 2:], rows[:, 5:] * rows[:, 4:5]
        else:
            rows = rows[:, rows[4:].max(0) >= least].T
            centres, sizes, classes = rows[:, :2], rows[:, 2:4], rows[:, 4:]
        boxes = np.hstack([centres - sizes / 2, sizes]) / factor
        scores, best = classes.max(1), classes.argmax(1)
        chosen = cv2.dnn.NMSBoxesBatched(
            boxes.tolist(), scores.tolist(), best.tolist(), least, 0.45
        )
        boxes[:, 2:] += boxes[:, :2]
        order = np.array(chosen, int)
        return boxes[order], scores[order], best[order]


def main(video: str, model: str, output: str, track: str = "") -> None:
    if track:
        import supervision

        tracker = supervision.ByteTrack()
    detector, capture = Detector(model), cv2.VideoCapture(video)
    with open(output, "w") as lines:
        while (read := capture.read())[0]:
            boxes, scores, classes = detector(read[1], 0.1 if track else 0.5)
            columns = {"box": boxes, "score": scores, "class": classes}
            if track:
                found = supervision.Detections(boxes, confidence=scores, class_id=classes)
                found = tracker.update_with_detections(found)
                columns = {"box": found.xyxy, "score": found.confidence, "class": found.class_id}
                columns["track"] = found.tracker_id
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            objects = [dict(zip(columns, row, strict=True)) for row in rows]
            print(json.dumps({"objects": objects}), file=lines)


if __name__ == "__main__":
    main(*sys.argv[1:])

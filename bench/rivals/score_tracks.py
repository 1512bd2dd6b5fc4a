"""Reads a scene as JSON: its truth, the detector's boxes and vinfer's tracks. Runs supervision's
ByteTrack on the same boxes, and prints the IDF1 of both (Ristani et al., 2016)."""

import json
import sys
from collections import Counter

import numpy as np
import supervision
from scipy.optimize import linear_sum_assignment

Frames = list[list[list[float]]]  # for each frame, rows of an id or a score, x, y, width, height


def corners(rows: list[list[float]]) -> np.ndarray:
    boxes = np.array(rows, float).reshape(-1, 5)[:, 1:]
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def idf1(truth: Frames, tracks: Frames) -> float:
    together: Counter[tuple[int, int]] = Counter()
    for real, found in zip(truth, tracks, strict=True):
        overlaps = supervision.box_iou_batch(corners(real), corners(found))
        together.update(
            (int(real[a][0]), int(found[b][0])) for a, b in np.argwhere(overlaps >= 0.5)
        )
    counts = np.zeros(np.max(list(together), axis=0) + 1)
    for pair, count in together.items():
        counts[pair] = count
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return float(200 * matched / sum(map(len, truth + tracks)))


def byte_track(seen: Frames, confidence: float) -> Frames:
    tracker, tracks = supervision.ByteTrack(track_activation_threshold=confidence), []
    for rows in seen:
        scores = np.array([row[0] for row in rows])
        found = supervision.Detections(corners(rows), confidence=scores)
        found = tracker.update_with_detections(found)
        boxes = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
        tracks.append(np.column_stack([found.tracker_id, boxes]).tolist())
    return tracks


if __name__ == "__main__":
    scene = json.load(sys.stdin)
    rival = byte_track(scene["seen"], scene["confidence"])
    print(idf1(scene["truth"], scene["tracks"]), idf1(scene["truth"], rival))

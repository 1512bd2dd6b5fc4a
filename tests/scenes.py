"""Video in which a generated detector finds just the boxes that a script gives for each frame."""

import numpy as np

SIDE = 64


def scripted(script):
    """The arguments of save_onnx for that detector. `script` has a list for each frame, of (score,
    x, y, width, height) in fractions. It reads the frame's number from the top left pixel."""
    rows = np.zeros((len(script) + 1, 1, max(map(len, script)) + 1, 7), np.float32)
    for number, boxes in enumerate(script):
        for row, (score, x, y, width, height) in enumerate(boxes):
            rows[number, 0, row, 1:] = [0, score, x, y, x + width, y + height]
    nodes = [
        ("Slice", ["x", "start", "end", "axes"], ["corner"]),
        ("Round", ["corner"], ["bytes"]),
        ("Reshape", ["bytes", "flat"], ["digits"]),
        ("MatMul", ["digits", "weights"], ["number"]),
        ("Min", ["number", "last"], ["known"]),
        ("Cast", ["known"], ["index"], {"to": 7}),
        ("Gather", ["rows", "index"], ["y"]),
    ]
    constants = {"start": [0, 0], "end": [1, 1], "axes": [2, 3], "flat": [1, 3], "rows": rows}
    constants |= {"weights": np.float32([1, 256, 0]), "last": np.float32(len(script))}
    ends = {"x": ("float32", [1, 3, SIDE, SIDE])}, {"y": ("float32", [1, *rows.shape[1:]])}
    return nodes, *ends, constants


def numbered(pictures):
    """RGB pictures of SIDE by SIDE, with each one's number in its corner."""
    pictures = np.array(pictures, np.uint8)
    for number, picture in enumerate(pictures):
        picture[:2, :2] = [0, number // 256, number % 256]
    return pictures


def texture(seed, count=1):
    """The same coarse pattern, `count` times. Another seed gives another shot."""
    blocks = np.random.default_rng(seed).integers(0, 256, (SIDE // 4, SIDE // 4, 3), np.uint8)
    return np.repeat(blocks.repeat(4, 0).repeat(4, 1)[None], count, 0)


def crowd(seed, frames, people, misses=0.1, false_alarms=0.05):
    """People who walk across each other. Gives the truth, as {person: box} for each frame, and a
    script of what a detector might see: jittered boxes, low scores or none for those who are behind
    others, some misses besides, and some boxes of nothing."""
    random = np.random.default_rng(seed)
    sizes = random.uniform(0.04, 0.08, (people, 1)) * [1, 3]
    places = random.uniform(0, 1 - sizes)
    speeds = random.normal(0, [0.005, 0.002], (people, 2))
    truth, script = [], []
    for _ in range(frames):
        speeds += random.normal(0, 0.0001, speeds.shape)
        speeds[(places + speeds < 0) | (places + speeds > 1 - sizes)] *= -1
        places = places + speeds
        ends = places + sizes
        sides = np.minimum(ends[:, None], ends) - np.maximum(places[:, None], places)
        in_front = ends[:, None, 1] < ends[:, 1]
        hidden = (sides.clip(0).prod(2) * in_front).max(1) / sizes.prod(1)
        boxes = np.hstack([places, sizes])
        seen = boxes + random.normal(0, 0.03, boxes.shape) * np.tile(sizes, 2)
        scores = (0.9 - 0.8 * hidden + random.normal(0, 0.05, people)).clip(0.01, 0.99)
        found = (hidden < 0.8) & (random.random(people) > misses)
        rows = [(scores[i], *seen[i]) for i in np.flatnonzero(found)]
        if random.random() < false_alarms:
            rows.append((random.uniform(0.1, 0.7), *random.uniform(0, 0.8, 2), 0.05, 0.15))
        truth.append(dict(enumerate(boxes.tolist())))
        script.append(sorted(rows, reverse=True))
    return truth, script

"""The loop that each timed program runs in a process and environment of its own: a JSON request a line, then a reply.

A job is a function that prepares one case, untimed, and returns two functions: the call to time, and one that turns
its result into landmarks.
"""

import json
import os
import sys
import time

import numpy as np
from PIL import Image


def serve(*jobs):
    by_name = {job.__name__: job for job in jobs}
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not reach the replies
    for line in sys.stdin:
        name, cases = json.loads(line)
        prepared = [by_name[name](**case) for case in cases]
        timed = [_timed(call) for call, _ in prepared]
        reply = [
            {"seconds": seconds, "cpu": cpu, "points": np.asarray(landmarks(result), float).tolist()}
            for (_, landmarks), (result, seconds, cpu) in zip(prepared, timed, strict=True)
        ]
        print(json.dumps(reply), file=replies, flush=True)


def _timed(call):
    cpu, start = time.process_time(), time.perf_counter()
    result = call()
    return result, time.perf_counter() - start, time.process_time() - cpu


def pixels(path, mode="L", mirrored=False):
    image = np.array(Image.open(path).convert(mode))
    return np.ascontiguousarray(image[:, ::-1]) if mirrored else image

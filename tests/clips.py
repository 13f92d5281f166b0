"""Video files made for the tests."""

from fractions import Fraction

import av
import numpy as np

TICK = Fraction(1, 30_000)


def numbered(count, size=(64, 48)):
    """Frames of noise, each unlike any other."""
    return list(np.random.default_rng(0).integers(0, 256, (count, *size[::-1], 3), np.uint8))


def write_clip(path, frames, times=None, rate=30, codec="libx264", aspect=None, sound=0, **options):
    """With a key frame every ten. `sound` is the length of a silent track, in seconds."""
    layout = {"movflags": "faststart"} if str(path).endswith(".mp4") else {}
    layout |= {"cluster_time_limit": "300"} if str(path).endswith(".mkv") else {}
    with av.open(str(path), "w", container_options=layout) as container:
        stream = container.add_stream(codec, rate, {"g": "10", "sc_threshold": "0", **options})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if times:
            stream.codec_context.time_base = TICK
        if sound:
            audio = container.add_stream("pcm_s16le", 8000, layout="mono")
            for start in range(0, 8000 * sound, 800):
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
                silence.sample_rate, silence.pts = 8000, start
                container.mux(audio.encode(silence))
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "gray" if pixels.ndim == 2 else "rgb24")
            frame.pts, frame.time_base = (round(times[number] / TICK), TICK) if times else (number, 1 / Fraction(rate))
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def damage(path, first, last):
    """Zero the bytes from the start of one frame's packet to the start of another's."""
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux(video=0) if packet.size]
    with open(path, "r+b") as file:  # noqa: PTH123
        file.seek(starts[first])
        file.write(bytes(starts[last] - starts[first]))

"""A video file as a player shows it, through FFmpeg: the pictures, their times, and where some are damaged or lost."""

import heapq
import math
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.filter.graph import Graph
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from .._core.errors import ActiveShapeError, about
from .._core.threads import cores
from .grey_levels import check_size
from .picture import Layout

MOST_THREADS = 8  # each holds frames of its own
MOST_LOST = 100_000  # frames in one gap. A longer one is a broken timestamp
MOST_B_FRAMES = 16  # in a row
SKIPPING = ("matroska", "flv")  # containers whose readers pass over damage in silence
PACKET_HEADER, CLUSTER_HEADER = 24, 64  # bytes that those may spend on them
END_MARGIN = 0.25  # seconds by which a whole file may fall short of its stated length
OPTIONS = {
    "protocol_whitelist": "file",  # a playlist under a video's name leads to no address
    "fflags": "+sortdts",  # read AVI by its index: counting its chunks would shift all that follow a damaged one
}
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}

Timed = tuple[float, av.VideoFrame | None]


class VideoFile:
    """`rate` and `length` are 0 if the file does not state them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._unread: list[av.container.InputContainer] = []  # opening costs as much as several frames
        self._unread.append(container := self._open())
        stream = _video_stream(container)
        self.rate = float(stream.average_rate or stream.guessed_rate or 0)
        seconds = _seconds(stream.duration, stream) or (container.duration or 0) / av.time_base
        self.length = round(seconds * self.rate)

    def pictures(self) -> Generator[tuple[float, np.ndarray | None]]:
        """The time and the RGB pixels of each frame; None for those of a damaged one."""
        with self._open() as container, about(self._path):
            stream, screen = _video_stream(container), None
            start = max(container.start_time or 0, 0) / av.time_base
            for seconds, frame in _with_dependents_spoiled(_Decoder(container, stream).frames()):
                if frame is not None and screen is None:
                    screen = _Screen(frame, stream)
                yield max(seconds - start, 0), screen.show(frame) if screen and frame is not None else None

    def picture(self, number: int) -> np.ndarray:
        """The RGB pixels of one frame, numbered as by `pictures`. Threads may call this together."""
        if number < len(self._stamps) and (pixels := self._sought(self._stamps[number])) is not None:
            return pixels
        with closing(self.pictures()) as pictures:
            found = next(islice(pictures, number, None), None)
        if found is None or found[1] is None:
            what = "a damaged one" if found else "that it ends before that"
            raise ActiveShapeError(f"{self._path}: expected frame {number}, found {what}")
        return found[1]

    @cached_property
    def layout(self) -> Layout:
        """That of every frame."""
        with self._open() as container:
            stream = _video_stream(container)
            for _, frame in _Decoder(container, stream).frames():
                if frame is not None:
                    return _Screen(frame, stream).layout
        raise ActiveShapeError(f"{self._path}: expected a video, found no frame that can be decoded")

    @cached_property
    def _stamps(self) -> list[int]:
        """The timestamp of each frame, if they can be told without decoding more than the first."""
        with self._open() as container, suppress(av.FFmpegError, IndexError, StopIteration):
            if next(container.decode(_video_stream(container))).interlaced_frame:
                return []  # each field may have a packet of its own
        with self._open() as container:
            return _Decoder(container, _video_stream(container)).stamps()

    def _sought(self, stamp: int) -> np.ndarray | None:
        with self._open() as container, suppress(av.FFmpegError):
            stream = _video_stream(container)
            next(container.decode(stream), None)  # until it has decoded the start, H.264 calls some key frames corrupt
            container.seek(stamp, stream=stream)
            for frame in takewhile(lambda frame: not frame.is_corrupt, container.decode(stream)):
                if frame.pts is None or frame.pts >= stamp:
                    return _Screen(frame, stream).show(frame) if frame.pts == stamp else None
        return None

    def _open(self) -> av.container.InputContainer:
        with suppress(IndexError):
            return self._unread.pop()
        if not self._path.is_file():
            raise ActiveShapeError(f"{self._path}: expected a video, found no such file")
        try:
            container = av.open(f"file:{self._path}", container_options=dict(OPTIONS), **ANY_TAGS)
        except av.FFmpegError as error:
            found = f"one that cannot be read: {error.strerror}" if isinstance(error, OSError) else "a damaged or other"
            raise ActiveShapeError(f"{self._path}: expected a video, found {found} file") from error
        if not container.streams.video or _video_stream(container).codec_context is None:
            container.close()
            raise ActiveShapeError(f"{self._path}: expected a video, found a file with no pictures that can be decoded")
        return container


class _Decoder:
    """Tells lost frames from a rate that varies: a gap in time is a loss only once the file has shown damage."""

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._kind = container.format.name.partition(",")[0]
        self._step = 1 / float(stream.guessed_rate or stream.average_rate or 30)
        self._awaited: list[float] = []  # a heap of the times of packets that have given no frame yet
        self._is_damaged = False
        self._latest = self._skipped_until = -math.inf  # the time of the latest packet; of the first after skipped ones
        self._reached, self._packet_count = 0.0, 0
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = min(2 * cores() - 1, MOST_THREADS)

    def frames(self) -> Iterator[Timed]:
        """In the order shown, with None for each that is lost."""
        last, is_steady = _seconds(self._stream.start_time, self._stream) - self._step, self._kind != "mov"
        offset = 0.0
        for stamp, frame in self._timed():
            self._is_damaged |= frame.is_corrupt
            now = last + self._step if stamp is None else stamp + offset
            if now <= last:
                if self._is_damaged and not (frame.key_frame and last - now > 4 * self._step):
                    continue  # damage has put it out of its order, and it has been reported as lost
                offset += last + self._step - now  # the clock starts again where two recordings were joined
                now = last + self._step
            lost = self._passed(last, now)
            is_loss = (self._is_damaged and is_steady) or last < self._skipped_until
            if is_loss and now - last < MOST_LOST * self._step:
                lost = np.linspace(last, now, round((now - last) / self._step) + 1)[1:-1].tolist()
            is_steady &= is_loss or now - last < 1.5 * self._step
            yield from ((seconds, None) for seconds in lost)
            yield now, None if frame.is_corrupt else frame
            last = now
        yield from ((seconds, None) for seconds in self._passed(last, math.inf))
        if stated := self._unreached_end():
            raise ActiveShapeError(f"expected {stated:.2f} s of video, found {self._reached:.2f}: is it cut short?")

    def stamps(self) -> list[int]:
        """Empty unless each packet has its time."""
        codec = self._stream.codec_context  # AVI has only times of decoding, which serve if no frame is reordered
        is_avi = self._kind == "avi" and codec.name in ("mjpeg", "mpeg4", "h264") and not codec.has_b_frames
        if not is_avi and self._kind not in ("mov", "matroska"):
            return []
        stamps = [packet.pts for packet in self._packets() if not packet.is_discard]
        known = sorted({stamp for stamp in stamps if stamp is not None})
        is_whole = len(known) == len(stamps) and self._skipped_until < 0 and known[:1] == stamps[:1]
        return known if is_whole and (not is_avi or len(known) == self._stream.frames) else []

    def _passed(self, last: float, now: float) -> list[float]:
        """The times of the packets between two frames. In a whole file, those are second fields or never shown."""
        passed = []
        while self._awaited and self._awaited[0] <= now:
            passed.append(heapq.heappop(self._awaited))
        return [seconds for seconds in passed if last < seconds < now and self._is_damaged]

    def _timed(self) -> Iterator[tuple[float | None, av.VideoFrame]]:
        """AVI has only times of decoding, late by the decoder's delay. For H.264, FFmpeg guesses the others wrongly."""
        codec, is_avi = self._stream.codec_context, self._kind == "avi"
        delay = None if is_avi else 0.0
        for frame in self._decoded():
            stamp = frame.dts if is_avi and codec.name in ("h264", "hevc") else frame.pts
            seconds = _seconds(stamp, self._stream)
            if delay is None:
                delay = min(seconds, codec.reorder_depth * self._step)
            yield None if stamp is None else seconds - delay, frame

    def _decoded(self) -> Iterator[av.VideoFrame]:
        packets = chain(self._packets(), [None])
        # Read ahead, so that a frame which damage lets out too early passes none unnoticed.
        queue = deque(islice(packets, 1 + MOST_B_FRAMES * self._stream.codec_context.has_b_frames))
        while queue:
            queue.extend(islice(packets, 1))
            try:
                yield from self._stream.decode(queue.popleft())
            except av.FFmpegError:
                self._is_damaged = True

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. Those of other streams tell how far the file goes, and what its bytes are spent on."""
        explained = math.inf
        with suppress(av.error.InvalidDataError, av.error.EOFError, IndexError):  # the rest is reported as cut short
            for packet in self._container.demux():
                assert packet.stream is not None
                is_video = packet.stream.index == self._stream.index
                if packet.size and (is_video or self._kind in SKIPPING):
                    end = _seconds((packet.pts or packet.dts or 0) + (packet.duration or 0), packet.stream)
                    self._reached = max(self._reached, end)
                self._is_damaged |= packet.is_corrupt
                if is_video and packet.size:
                    self._note(packet, self._kind in SKIPPING and (packet.pos or 0) > explained)
                    explained = (packet.pos or math.inf) + CLUSTER_HEADER
                    yield packet
                explained += packet.size + PACKET_HEADER
        self._is_damaged |= bool(self._unreached_end())

    def _note(self, packet: av.Packet, follows_skip: bool) -> None:
        self._packet_count += 1
        stamp = packet.dts if self._kind == "avi" else packet.pts
        if stamp is not None and not packet.is_discard:
            seconds = _seconds(stamp, self._stream)
            heapq.heappush(self._awaited, seconds)
            self._latest = max(self._latest, seconds)
        if follows_skip:
            self._skipped_until = self._latest

    def _unreached_end(self) -> float:
        """The length that the file states, in seconds, if the packets have ended before it. Otherwise 0."""
        stream, stated = self._stream, 0.0  # other containers only estimate it
        if self._kind in SKIPPING:
            stated = (self._container.duration or 0) / av.time_base  # of the longest stream
        elif self._kind == "avi":
            stated = _seconds(stream.frames, stream)
        elif self._kind == "mov" and self._packet_count < stream.frames:
            stated = _seconds((stream.start_time or 0) + (stream.duration or 0), stream)
        return stated if self._reached < stated - max(END_MARGIN, 2 * self._step) else 0


def _with_dependents_spoiled(frames: Iterator[Timed]) -> Iterator[Timed]:
    """A frame that is built on a damaged one decodes without complaint, but shows things where they no longer are.

    Those are all up to the next key frame, and the B-frames just before it.
    """
    held: list[Timed] = []
    spoiled = False
    try:
        for seconds, frame in frames:
            spoiled = frame is None or (spoiled and not frame.key_frame)
            if frame is None:
                held = [(earlier, None) for earlier, _ in held]
            held.append((seconds, None if spoiled else frame))
            if frame is None or frame.pict_type != PictureType.B or len(held) > MOST_B_FRAMES:
                yield from held
                held = []
    except ActiveShapeError:
        yield from held
        raise
    yield from held


class _Screen:
    """Shows every frame with square pixels, at the size of the first, and turned or mirrored as that one asks."""

    def __init__(self, first: av.VideoFrame, stream: av.VideoStream) -> None:
        self._size = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
        check_size(*self._size)
        self._reformatter = VideoReformatter()
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        turns = ["transpose"] * transposed + ["hflip"] * (across < 0)
        self._row_step = -1 if down < 0 else 1
        stored, stretch = (first.width, first.height), (self._size[0] / first.width, 1.0)
        # Other programs turn a frame as a player does, but leave its pixels as wide as they are stored.
        self.layout = Layout(stored[::-1], 1, stretch[::-1]) if transposed else Layout(stored, 1, stretch)
        self._turner = _filters(turns, *self._size) if turns else None  # several times as quick as NumPy

    def show(self, frame: av.VideoFrame) -> np.ndarray:
        try:
            frame = self._reformatter.reformat(frame, *self._size, "rgb24", threads=1)
        except av.FFmpegError as error:
            raise ActiveShapeError(
                "expected a video whose colours FFmpeg can convert, found a rare colour space, such as YCgCo: "
                "save it again in an ordinary one, such as BT.709"
            ) from error
        if self._turner:
            self._turner.vpush(frame)
            frame = self._turner.vpull()
        return np.ascontiguousarray(frame.to_ndarray()[:: self._row_step])


def _filters(names: list[str], width: int, height: int) -> Graph:
    """A chain of FFmpeg's filters for RGB frames."""
    graph = Graph()
    graph.threads = 1
    source = graph.add("buffer", video_size=f"{width}x{height}", pix_fmt="rgb24", time_base="1")
    graph.link_nodes(source, *map(graph.add, names), graph.add("buffersink")).configure()
    return graph


def _video_stream(container: av.container.InputContainer) -> av.VideoStream:
    """Not a cover picture, if there is anything else."""
    return min(container.streams.video, key=lambda stream: av.stream.Disposition.attached_pic in stream.disposition)


def _seconds(stamp: int | None, stream: av.stream.Stream) -> float:
    base = stream.time_base
    return stamp * base.numerator / base.denominator if stamp and base else 0.0

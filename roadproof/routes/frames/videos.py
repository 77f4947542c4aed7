"""The pictures of a video, timed by their own presentation timestamps.

A picture's digest covers the packets from its key frame to itself. So it is found without
decoding, is checked without reading the whole file, and survives cutting the video short.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import IO, Any

from PIL import Image

from roadproof.routes.frames.images import MOST_PIXELS, TOO_LARGE
from roadproof.routes.frames.references import DIGEST_LENGTH, Reference, Unreadable

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts")
CHANGED = "it has changed since the frames were indexed"

# Playlists and the like, which name other files and hosts, are not opened.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "max_pixels": str(MOST_PIXELS)}


@dataclass(frozen=True)
class Shot:
    """One picture, `seconds` after the video's start."""

    seconds: float
    ticks: tuple[int, int]
    digest: str


def shots(file: IO[bytes], step: float) -> list[Shot]:
    """The first picture of each `step` seconds."""
    with _video(file) as stream:
        found = sorted(
            (
                Shot(
                    float((packet.pts - (stream.start_time or 0)) * stream.time_base), ticks, hashed
                )
                for packet, ticks, hashed in _packets(stream)
                # A picture shown before its key frame may need the key frame before that, too.
                if ticks[1] >= ticks[0] and not packet.is_discard
            ),
            key=lambda shot: shot.seconds,
        )
    if not found:
        raise Unreadable("the video has no pictures with timestamps")
    return [next(run) for _, run in groupby(found, lambda shot: int(shot.seconds / step + 1e-6))]


def pictures(
    file: IO[bytes], wanted: Sequence[Reference]
) -> Iterator[tuple[Reference, Image.Image]]:
    """One pass, which decodes only from the key frames that the wanted pictures follow."""
    pending = {one.ticks[1]: one for one in wanted}
    keys = {one.ticks[0] for one in wanted}
    with _video(file) as stream:
        # Some containers seek by decoding time, which runs ahead of presentation time.
        if (start := min(keys) - round(1 / stream.time_base)) > (stream.start_time or 0):
            stream.container.seek(start, stream=stream)
        for key, group in groupby(_packets(stream), lambda packet: packet[1][0]):
            left = {tick for tick, one in pending.items() if one.ticks[0] == key}
            for frame in _decoded(stream, group, pending) if left else ():
                if frame.pts in left:
                    left.remove(frame.pts)
                    yield (
                        pending.pop(frame.pts),
                        frame.to_image().rotate(frame.rotation, expand=True),
                    )
                if not left:
                    break
            if key >= max(keys):
                break
    if pending:
        raise Unreadable(f"it is damaged, or {CHANGED}")


def _decoded(
    stream: Any, group: Iterator[tuple[Any, tuple[int, int], str]], wanted: dict[int, Reference]
) -> Iterator[Any]:
    stream.codec_context.flush_buffers()
    for packet, _, digest in group:
        if packet.pts in wanted and wanted[packet.pts].digest != digest:
            raise Unreadable(CHANGED)
        yield from stream.codec_context.decode(packet)
    yield from stream.codec_context.decode(None)


def _packets(stream: Any) -> Iterator[tuple[Any, tuple[int, int], str]]:
    """Each whole packet that follows a key frame, with its `ticks` and digest."""
    key, chain = None, hashlib.sha256()
    for packet in stream.container.demux(stream):
        if packet.pts is None or packet.is_corrupt:
            key = None
            continue
        if packet.is_keyframe:
            key, chain = packet.pts, hashlib.sha256()
        if key is not None:
            chain.update(packet)
            yield packet, (key, packet.pts), chain.hexdigest()[:DIGEST_LENGTH]


@contextmanager
def _video(file: IO[bytes]) -> Iterator[Any]:
    import av

    try:
        with av.open(file, "r", options=_OPTIONS, metadata_errors="replace") as container:
            stream = next(iter(container.streams.video), None)
            if stream is None or stream.codec_context is None:
                raise Unreadable("it has no video in a known format")
            if stream.codec_context.width * stream.codec_context.height > MOST_PIXELS:
                raise Unreadable(TOO_LARGE)
            stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
            yield stream
    except av.FFmpegError:
        raise Unreadable("it is not a video, or is damaged or cut short") from None

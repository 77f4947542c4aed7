"""The pictures of a video, timed by their own presentation timestamps.

A picture's digest covers the packets from its key frame to itself, and the video's rotation. So it
is found and checked without decoding the whole file, and survives cutting the video short.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby, tee
from typing import IO, Any, NamedTuple

from PIL import Image

from roadproof.digests import of_bytes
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


class _Packet(NamedTuple):
    data: Any
    key: int
    """The timestamp of the key frame that it follows."""
    running_hash: str

    def digest(self, rotation: int) -> str:
        return of_bytes(f"{self.running_hash} {rotation}".encode())[:DIGEST_LENGTH]


def shots(file: IO[bytes], step: float) -> list[Shot]:
    """The first picture of each `step` seconds. Only the opening one is decoded."""
    with _video(file) as stream:
        packets, opening = tee(_packets(stream))
        first = next(_decoded(stream, opening), None)
        del opening  # or every packet would be kept for it
        if first is None:
            raise Unreadable("the video has no pictures with timestamps")
        found = [
            Shot(
                float((one.data.pts - (stream.start_time or 0)) * stream.time_base),
                (one.key, one.data.pts),
                one.digest(first[1].rotation),
            )
            for one in packets
            # A picture shown before its key frame may need the key frame before that, too.
            if one.data.pts >= one.key and not one.data.is_discard
        ]
    found.sort(key=lambda shot: shot.seconds)
    return [next(run) for _, run in groupby(found, lambda shot: int(shot.seconds / step + 1e-6))]


def pictures(
    file: IO[bytes], wanted: Sequence[Reference]
) -> Iterator[tuple[Reference, Image.Image]]:
    """One pass, which decodes only from the key frames that the wanted pictures follow."""
    pending = {one.ticks: one for one in wanted}
    with _video(file) as stream:
        # Some containers seek by decoding time, which runs ahead of presentation time.
        if (start := min(pending)[0] - round(1 / stream.time_base)) > (stream.start_time or 0):
            stream.container.seek(start, stream=stream)
        for key, group in groupby(_packets(stream), lambda packet: packet.key):
            if key < min(pending)[0]:
                continue
            for packet, frame in _decoded(stream, group):
                if reference := pending.pop((key, frame.pts), None):
                    if reference.digest != packet.digest(frame.rotation):
                        raise Unreadable(CHANGED)
                    yield reference, frame.to_image().rotate(frame.rotation, expand=True)
                if not pending:
                    return
                if key != min(pending)[0]:
                    break
            if key >= min(pending)[0]:
                break
    raise Unreadable(f"it is damaged, or {CHANGED}")


def _decoded(stream: Any, packets: Iterable[_Packet]) -> Iterator[tuple[_Packet, Any]]:
    """The frames of packets that begin at a key frame, in the order in which they are shown."""
    stream.codec_context.flush_buffers()
    fed: dict[int, _Packet] = {}
    for packet in chain(packets, [None]):  # None drains the decoder
        if packet:
            fed[packet.data.pts] = packet
        frames = stream.codec_context.decode(packet and packet.data)
        yield from ((fed.pop(frame.pts), frame) for frame in frames if frame.pts in fed)


def _packets(stream: Any) -> Iterator[_Packet]:
    """Each packet that follows a key frame with none lost between."""
    key, running = None, hashlib.sha256()
    for packet in stream.container.demux(stream):
        if packet.pts is None or packet.is_corrupt:
            key = None
        elif packet.is_keyframe:
            key, running = packet.pts, hashlib.sha256()
        if key is not None:
            running.update(packet)
            yield _Packet(packet, key, running.hexdigest())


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

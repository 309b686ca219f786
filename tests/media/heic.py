"""A HEIC file, as ISO/IEC 23008-12 lays it out, around one frame from x265."""

import re
import struct
from fractions import Fraction

import av
import numpy as np


def box(kind, *parts):
    body = b"".join(parts)
    return struct.pack(">I4s", 8 + len(body), kind) + body


def heic(rgb, quarter_turns=0):
    """A viewer turns it anticlockwise by `quarter_turns`."""
    height, width = rgb.shape[:2]
    encoder = av.CodecContext.create("libx265", "w")
    encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1), {"x265-params": "log-level=none:qp=12"}
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
    stream = b"".join(map(bytes, encoder.encode(frame) + encoder.encode()))
    units = {unit[0] >> 1: unit for unit in re.split(b"\0?\0\0\1", stream)[1:]}
    picture = units[min(units)]
    parameter_sets = [
        struct.pack(">BHH", kind, 1, len(units[kind])) + units[kind] for kind in (32, 33, 34)
    ]
    main_profile = bytes.fromhex("01 01 60000000 900000000000 5a f000 fc fd f8 f8 0000 0f 03")
    properties = box(
        b"ipco",
        box(b"hvcC", main_profile, *parameter_sets),
        box(b"ispe", struct.pack(">III", 0, width, height)),
        box(b"colr", b"nclx", struct.pack(">HHHB", 1, 13, 6, 0)),
        box(b"irot", bytes([quarter_turns])),
    )
    start = box(b"ftyp", b"heic\0\0\0\0mif1heic")
    data = box(b"mdat", struct.pack(">I", len(picture)), picture)
    extent = struct.pack(">IBBHHHHII", 0, 0x44, 0, 1, 1, 0, 1, len(start) + 8, len(data) - 8)
    links = box(b"ipma", struct.pack(">IIHB4B", 0, 1, 1, 4, 0x81, 2, 3, 0x84))
    meta = box(
        b"meta",
        bytes(4),
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", struct.pack(">IH", 0, 1)),
        box(b"iloc", extent),
        box(b"iinf", struct.pack(">IH", 0, 1), box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
        box(b"iprp", properties, links),
    )
    return start + data + meta

"""Writes files as instruments do, photon by photon, from the formats' descriptions."""

import io
import json
import struct
import zipfile
from pathlib import Path

import lz4.frame
import numpy as np
import tifffile

PIXEL_TICKS = 40
START, STOP, FRAME = 1, 2, 4
PIXEL_CLOCK, LINE_CLOCK, FRAME_CLOCK = 1, 2, 4


def packed(size, fields):
    """`fields` maps an offset to a struct format and its values."""
    block = bytearray(size)
    for offset, (form, *values) in fields.items():
        struct.pack_into("<" + form, block, offset, *values)
    return bytes(block)


def written(name, content):
    Path(name).write_bytes(content)
    return name


def photons_of(row, first_tick, detector=0):
    """Events (tick, markers, delay, detector) for a row of histograms, each in the middle of its pixel."""
    return [
        (first_tick + x * PIXEL_TICKS + PIXEL_TICKS // 2, 0, int(delay), detector)
        for x, delay in zip(*np.nonzero(row), strict=True)
        for _ in range(row[x, delay])
    ]


def marked_scan(frames, start=START, stop=STOP, frame=FRAME):
    """The events of (frame, y, x, bin), with a marker before and after each line and one after each frame."""
    events, tick = [], 0
    for image in frames:
        for row in image:
            tick += 700
            events += [(tick, start, 0, 0), *photons_of(row, tick)]
            tick += len(row) * PIXEL_TICKS
            events.append((tick, stop, 0, 0))
        events.append((tick + 1, frame, 0, 0))
    return events


def clocked_scan(frames, has_pixel_clock=True):
    """Becker & Hickl's way: a frame, a line and a pixel each start with a marker, and none ends them."""
    events, tick = [], 0
    for image in frames:
        events.append((tick + 900, FRAME_CLOCK, 0, 0))
        for row in image:
            tick += 1500
            events.append((tick, LINE_CLOCK, 0, 0))
            clocks = [(tick + x * PIXEL_TICKS, PIXEL_CLOCK, 0, 0) for x in range(len(row)) if has_pixel_clock]
            events += sorted(clocks + photons_of(row, tick))
            tick += len(row) * PIXEL_TICKS
            events.append((tick + 300, 0, 5, 0))  # On the scanner's way back.
    return events


def records(events, wrap_ticks, overflow, encode):
    words, wraps = [], 0
    for tick, *rest in events:
        words += [overflow] * (tick // wrap_ticks - wraps)
        wraps = tick // wrap_ticks
        words.append(encode(tick % wrap_ticks, *rest))
    return np.array(words, "<u4").tobytes()


def hydraharp_records(events):
    def encode(sync, markers, delay, detector):
        return sync | (1 << 31 | markers << 25 if markers else delay << 10 | detector << 25)

    return records(events, 1024, 0xFE000001, encode)


def picoharp_records(events):
    def encode(sync, markers, delay, detector):
        return sync | (15 << 28 | markers << 16 if markers else delay << 16 | (detector + 1) << 28)

    return records(events, 65536, 0xF0000000, encode)


def write_ptu(name, events, height=None, width=None, picoharp=False, **changes):
    """16 bins in 12.5 ns. A tag that is changed to None is left out."""
    tags = {
        "Measurement_Mode": 3,
        "Measurement_SubMode": 3,
        "TTResultFormat_TTTRRecType": 0x00010303 if picoharp else 0x01010304,
        "MeasDesc_Resolution": 12.5e-9 / 16,
        "MeasDesc_GlobalResolution": 12.5e-9,
        "TTResult_SyncRate": 80_000_000,
        "ImgHdr_PixX": width,
        "ImgHdr_PixY": height,
        "ImgHdr_LineStart": 1,
        "ImgHdr_LineStop": 2,
        "ImgHdr_Frame": 3,
    } | changes
    header = b"PQTTTR\0\0" + b"1.0.00\0\0"
    for key, value in tags.items():
        if value is not None:
            form, kind = ("d", 0x20000008) if isinstance(value, float) else ("q", 0x10000008)
            header += struct.pack("<32siI" + form, key.encode(), -1, kind, value)
    header += struct.pack("<32siIq", b"Header_End", -1, 0xFFFF0008, 0)
    return written(name, header + (picoharp_records if picoharp else hydraharp_records)(events))


def write_pt3(name, events, imaging, mode=3):
    fields = {0: ("16s6s", b"PicoHarp 300", b"2.0"), 348: ("i", mode), 584: ("f", 12.5 / 16), 704: ("i", 80_000_000)}
    header = packed(728, fields | {724: ("i", len(imaging) // 4)})
    return written(name, header + imaging + picoharp_records(events))


def write_ht3(name, events, imaging, version=b"2.0"):
    header = packed(736, {0: ("16s6s", b"HydraHarp", version), 340: ("i", 3), 352: ("d", 12500 / 16), 664: ("i", 2)})
    tail = struct.pack("<iiiiq", 80_000_000, 0, 0, len(imaging) // 4, 0)
    return written(name, header + tail + imaging + hydraharp_records(events))


def write_spc(name, events, bins=4096, qc=False):
    """A tick lasts 25 ns."""

    def encode(sync, markers, delay, detector):
        if markers:
            return sync | markers << 12 | (0x4 if qc else 0x9) << 28
        delay *= 4096 // bins
        return sync | (delay << 16 | detector << 28 if qc else (4095 - delay) << 16 | detector << 12)

    first = struct.pack("<I", 1 << 31 | (1 << 26 | 1 << 24 | 2_048_000 if qc else 250))
    return written(name, first + records(events, 4096, 0x80000000 if qc else 0xC0000001, encode))


def write_set(name, **settings):
    """A range of 12.5 ns."""
    settings = {"SP_TAC_R": 5e-8, "SP_TAC_G": 4} | settings
    lines = (f"  #SP [{key},{'F' if isinstance(value, float) else 'I'},{value}]\r\n" for key, value in settings.items())
    return written(name, bytes(42) + "".join(lines).encode())


def write_sdt(name, counts, size=None, packing=None):
    """A FIFO image whose header says `size`. `packing` is "lz4", or "short zip" for one without its last byte."""
    data = plain = counts.astype("<u2").tobytes()
    if packing == "lz4":
        data = lz4.frame.compress(plain)
    if packing == "short zip":
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
            file.writestr("data_block", plain)
        data = archive.getvalue()[:-1]
    height, width = size or counts.shape[:2]
    header = packed(42, {0: ("H", 0x28F), 14: ("IH", 554, 1), 24: ("IHHH", 42, 1, 512, 0x5555)})
    about = packed(512, {36: ("h", 13), 64: ("fh", 5e-8, 4), 82: ("H", counts.shape[2]), 309: ("II", width, height)})
    kind = 0x69 | {None: 0, "short zip": 0x1000, "lz4": 0x4000}[packing]
    block = packed(22, {2: ("IIH", 576, 576 + len(data), kind), 18: ("I", len(plain))})
    return written(name, header + about + block + data)


def ome_image(shape, inside="", after="", attributes="", order="XYZCT"):
    """`shape` is (T, C, Z, Y, X)."""
    sizes = " ".join(f'Size{letter}="{size}"' for letter, size in zip("TCZYX", shape, strict=True))
    return (
        f'<Image><Pixels DimensionOrder="{order}" Type="uint16" {sizes} {attributes}>{inside}</Pixels>{after}</Image>'
    )


def write_ome(name, pages, images, modulo=""):
    annotation = f'<XMLAnnotation ID="Annotation:0"><Value><Modulo>{modulo}</Modulo></Value></XMLAnnotation>'
    xml = f"<?xml version='1.0'?><OME>{images}<StructuredAnnotations>{annotation}</StructuredAnnotations></OME>"
    tifffile.imwrite(name, pages.astype("u2"), description=xml.encode(), metadata=None, photometric="minisblack")
    return name


def write_flim_labs(name, channels):
    """(channel, y, x, 256)."""
    header = {
        "file_id": list(b"IMG1"),
        "channels": [index < len(channels) for index in range(8)],
        "laser_period_ns": 12.5,
        "image_height": channels.shape[1],
        "image_width": channels.shape[2],
    }
    data = [
        [[[int(at), int(decay[at])] for at in np.flatnonzero(decay)] for decay in channel.reshape(-1, 256)]
        for channel in channels
    ]
    return written(name, json.dumps({"header": header, "data": data}).encode())

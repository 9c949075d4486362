"""Turns a notebook's outputs into ones that are small, and that a page without a kernel can show."""

import base64
import io
import re
import sys

import av
import nbformat
import numpy as np
from PIL import Image

from tests.notebooks import code_cells
from tests.notebooks.executing import WIDGET

WIDTH_PX = 960
JPEG_QUALITY = 72
COLOURS = 64
FLAT_SHARE = 0.9  # a chart has more than this share of its pixels in so few colours
VIDEO_FRAMES = 4
_VIDEO = re.compile(r'src="data:video/mp4;base64,([^"]+)"')
_IMAGE = re.compile(r'<img src="data:image/\w+;base64,([^"]+)"[^>]*>')
_IMAGES = re.compile(f"((?:{_IMAGE.pattern.replace('(', '(?:')})+)")


def store(notebook, outputs, folders):
    """Give each code cell its outputs, in place. Paths within `folders` become relative to them."""
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
    prefixes = re.compile("|".join(re.escape(f"{folder}/") for folder in folders))
    for count, (cell, made) in enumerate(zip(code_cells(notebook), outputs, strict=True), start=1):
        cell.execution_count, cell.outputs = count, []
        for output in made:
            if output.output_type != "stream":
                for data in _still(output.data):
                    data |= {kind: prefixes.sub("", data[kind]) for kind in data if kind.startswith("text/")}
                    cell.outputs.append(nbformat.v4.new_output("display_data", data))
            elif output.name == "stderr":  # warnings are for whoever refreshes the notebook
                print(output.text, end="", file=sys.stderr)
            elif cell.outputs and cell.outputs[-1].output_type == "stream":
                cell.outputs[-1].text += prefixes.sub("", output.text)
            else:
                cell.outputs.append(nbformat.v4.new_output("stream", text=prefixes.sub("", output.text)))


def _still(data):
    """Yield what stands for one output: nothing for a progress bar, and pictures for what moves."""
    page, picture = data.get("text/html", ""), data.get("image/png") or data.get("image/jpeg")
    if picture:
        yield _encoded(_decoded(picture))
        if WIDGET in data:
            yield _note("This is a picture of the widget. Run the notebook to use it.")
    elif video := _VIDEO.search(page):
        with av.open(io.BytesIO(base64.b64decode(video[1]))) as container:
            frames = [frame.to_image() for frame in container.decode(video=0)]
        chosen = np.linspace(0, len(frames) - 1, VIDEO_FRAMES).round().astype(int)
        yield _encoded(_tiled([frames[at] for at in chosen], columns=2))
        yield _note(f"These are {VIDEO_FRAMES} frames of the video. Run the notebook to play it.")
    elif _IMAGE.search(page):  # the preview of a request
        for part in _IMAGES.split(re.sub("</?div[^>]*>", "", page)):
            if pictures := [_decoded(each) for each in _IMAGE.findall(part)]:
                yield _encoded(_tiled(pictures, columns=len(pictures)))
            elif part:
                yield {"text/html": f'<div class="mathjax_ignore tex2jax_ignore">{part}</div>'}
    elif WIDGET not in data:
        yield dict(data)


def _note(text):
    return {"text/html": f"<p><i>{text}</i></p>"}


def _decoded(text):
    return Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB")


def _tiled(pictures, columns, gap_px=4):
    width, height = (max(each.size[axis] for each in pictures) + gap_px for axis in (0, 1))
    rows = -(-len(pictures) // columns)
    sheet = Image.new("RGB", (columns * width - gap_px, rows * height - gap_px), "white")
    for at, picture in enumerate(pictures):
        sheet.paste(picture, (at % columns * width, at // columns * height))
    return sheet


def _encoded(picture):
    """Return a chart as a PNG with few colours, and a render, which that would band, as a JPEG."""
    picture.thumbnail((WIDTH_PX, picture.height), Image.Resampling.LANCZOS)
    pixels, file = picture.width * picture.height, io.BytesIO()
    counts = sorted((count for count, _ in picture.getcolors(pixels)), reverse=True)
    kind = "png" if sum(counts[:COLOURS]) > FLAT_SHARE * pixels else "jpeg"
    picture = _with_few_colours(picture) if kind == "png" else picture
    picture.save(file, kind, quality=JPEG_QUALITY, optimize=True)
    return {f"image/{kind}": base64.b64encode(file.getvalue()).decode()}


def _with_few_colours(picture):
    """Merge similar colours into the commonest of them, so that bars and backgrounds keep theirs exactly."""
    few = picture.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    pixels, palette = np.reshape(picture, (-1, 3)), np.zeros((COLOURS, 3), np.uint8)
    _, firsts, counts = np.unique(pixels @ (1 << 16, 1 << 8, 1), return_index=True, return_counts=True)
    entries = np.ravel(few)
    for at in firsts[np.argsort(counts)]:
        palette[entries[at]] = pixels[at]
    few.putpalette(palette.tobytes())
    return few

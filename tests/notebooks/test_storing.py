import base64
import io

import av
import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output
from PIL import Image, ImageDraw

from tests.notebooks.executing import WIDGET
from tests.notebooks.storing import WIDTH_PX, store


def stored(*outputs):
    cell = new_code_cell("", metadata={"tags": ["parameters"], "papermill": {"duration": 3}})
    notebook = new_notebook(cells=[cell], metadata={"kernelspec": {"name": "a", "display_name": "a"}})
    notebook.metadata.widgets = {}
    store(notebook, [outputs], folders=["/tmp/scratch"])
    nbformat.validate(notebook)
    assert (notebook.cells[0].metadata, "widgets" in notebook.metadata) == ({"tags": ["parameters"]}, False)
    return notebook.cells[0].outputs


def shown(data):
    return new_output("display_data", data)


def as_text(picture):
    picture.save(file := io.BytesIO(), "png")
    return base64.b64encode(file.getvalue()).decode()


def picture_in(output):
    (text,) = output.data.values()
    return Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB")


def test_paths_become_relative_and_progress_bars_go():
    bar = shown({WIDGET: {"model_id": "1"}, "text/plain": " 0%|  | 0/6"})
    lines = [new_output("stream", text=text) for text in ("In /tmp/scratch/data/a\n", "Done\n")]
    text, table = stored(lines[0], bar, lines[1], shown({"text/html": "<td>/tmp/scratch/b</td>"}))
    assert (text.text, table.data) == ("In data/a\nDone\n", {"text/html": "<td>b</td>"})


def test_a_chart_stays_exact_and_a_render_shrinks():
    chart = Image.new("RGB", (600, 300), "white")
    ImageDraw.Draw(chart).rectangle((13, 17, 401, 90), "#E69F00")
    ImageDraw.Draw(chart).rectangle((13, 117, 401, 190), "#E5E5E5")
    for x in range(600):  # many rare colours, as at smooth edges
        chart.putpixel((x, 299), (255 - x // 3, 255 - x % 90, 255 - x % 37))
    render = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 27, 3), np.uint8))
    render = render.resize((1500, 500), Image.Resampling.BICUBIC)
    first, second = stored(*(shown({"image/png": as_text(each)}) for each in (chart, render)))
    np.testing.assert_array_equal(np.array(picture_in(first))[:-1], np.array(chart)[:-1])
    assert (list(second.data), picture_in(second).size) == (["image/jpeg"], (WIDTH_PX, WIDTH_PX // 3))


def test_a_video_becomes_frames_from_its_first_to_its_last():
    with av.open(file := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48, pix_fmt="yuv420p")
        for grey in range(20, 220, 20):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), (grey,) * 3))))
        container.mux(stream.encode())
    source = f'<video><source src="data:video/mp4;base64,{base64.b64encode(file.getvalue()).decode()}">'
    frames, note = stored(shown({"text/html": source}))
    greys = [picture_in(frames).getpixel((x, y))[0] for y in (24, 76) for x in (32, 100)]
    assert greys == pytest.approx([20, 80, 140, 200], abs=4)
    assert "video" in note.data["text/html"]


def test_a_request_keeps_its_words_and_images_in_order():
    image = f'<img src="data:image/jpeg;base64,{as_text(Image.new("RGB", (40, 30)))}" style="">'
    before, images, after = stored(shown({"text/html": f"<div><pre>a</pre>{image * 3}<pre>b</pre></div>"}))
    assert ("<pre>a</pre>" in before.data["text/html"], "<pre>b</pre>" in after.data["text/html"]) == (
        True,
        True,
    )
    assert picture_in(images).size == (3 * 40 + 2 * 4, 30)

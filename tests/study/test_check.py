import base64
import io

import pytest
from PIL import Image, ImageColor

import lib
from lib import Call
from lib.study.check import COLOURS
from tests.paid import image_urls


def see(request):
    image = Image.open(io.BytesIO(base64.b64decode(image_urls(request.body)[-1].partition(",")[2])))
    pixel = image.getpixel((240, 135))

    def distance(name):
        return sum(abs(a - b) for a, b in zip(ImageColor.getrgb(name), pixel, strict=True))

    return Call("report", {"colour": min(COLOURS, key=distance)})


def check(lab, **keywords):
    return lib.check(**lab.keywords | keywords)


def test_a_sound_server_passes_in_two_turns(lab):
    server = lab.serve(see, keep_bodies=True)
    result = check(lab)
    assert result.ok
    assert result.findings == dict.fromkeys(
        ("server", "tools", "images", "history", "usage", "caching"), "ok"
    )
    assert (len(server.log), result.usd) == (2, pytest.approx(server.usd))
    assert lab.bodies[0]["tool_choice"]["type"] == "allowed_tools"


@pytest.mark.parametrize("mode", ["vllm", "llama.cpp"])
def test_a_server_without_a_cache_can_still_run_a_study(lab, mode):
    lab.serve(see, mode=mode)
    result = check(lab, model="my-model")
    assert (result.ok, result.usd) == (True, 0)
    assert "no cached tokens" in result.findings["caching"]


@pytest.mark.parametrize(
    ("answer", "options", "part", "finding"),
    [
        (lambda _: Call("report", {"colour": "red"}), {}, "images", "does the model get the images?"),
        (lambda _: "Red.", {}, "tools", "without calling the tool"),
        (lambda _: Call("report", '{"colour'), {}, "tools", 'It said: {"colour'),
        (see, {"api_key": "another"}, "server", "The key came from LAB_KEY"),
        (see, {"faults": ["bad_request"]}, "server", "Try portable=True"),
        (see, {"max_images": 1}, "history", "maximum number of images"),
    ],
)
def test_what_is_wrong_is_named(lab, answer, options, part, finding):
    lab.serve(answer, **options)
    result = check(lab)
    assert not result.ok
    assert finding in result.findings[part]
    assert "A study cannot run here" in repr(result)


def test_the_check_keeps_to_the_cap(lab):
    server = lab.serve(see)
    with pytest.raises(lib.UsageError, match="more than max_usd"):
        check(lab, max_usd=1)
    assert not server.log

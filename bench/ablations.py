"""What each ablation puts on the wire, in a whole episode against the test server."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

import lib
from bench.reading import Reading
from lib.loopback import ReferenceAnswers, Server

STUDY = {"tasks": "yogurt_into_bowl", "conditions": "direct", "operator": "model", "progress": False}
ABLATIONS: tuple[dict[str, Any], ...] = (
    {},
    *({"cameras": each} for each in ("wrist", "none")),
    {"image_px": 224},
    *({"reveal": each} for each in ("depth", "object_state")),
    *({"withhold": each} for each in ("calibration", "proprioception", "geometry", "history")),
    {"aids": "none"},
)


def measure(scratch: Path) -> Iterator[Reading | str]:
    rows = {
        " ".join(f"{name}={value}" for name, value in each.items()) or "plain": episode(
            scratch / str(index), each
        )
        for index, each in enumerate(ABLATIONS)
    }
    table = pd.DataFrame.from_dict(rows, orient="index")
    yield from table.to_string().splitlines()
    yield Reading("episodes that replay and pass the audit", table["sound"].mean(), "{:.0%}", ("==", 1))


def episode(out: Path, ablation: dict[str, Any]) -> dict[str, Any]:
    """Describe the first request as the server received it, and total the episode."""
    received, answer = [], ReferenceAnswers(out)
    server = Server(lambda request: received.append(request) or answer(request), api_key=None)
    with server, redirect_stdout(io.StringIO()):  # a paid run prints its estimate
        row = lib.run(**STUDY, **ablation, base_url=server.base_url, out=out).iloc[0]
    first = received[0]
    return {
        "characters": sum(map(len, first.texts)),
        "images": " ".join("{}x{}".format(*Image.open(io.BytesIO(each)).size) for each in first.images),
        "tools": len(first.tools),
        **row[["requests", "input_tokens", "success"]],
        "sound": lib.verify(out)["verified"].item() and lib.audit(out)["clean"].item(),
    }

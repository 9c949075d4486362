"""Rewrite the text of an OBJ or MTL file in the one spelling that trimesh reads correctly."""

import re

import trimesh

_LISTS = ("v", "vt", "vn")  # in the order in which a face's corner names them, as in "f 1/2/3"


def plain_text(content: bytes) -> bytes:
    """Return the file as UTF-8 with single spaces, no comments, and indices that count from the start."""
    text = trimesh.util.decode_text(content).removeprefix("\ufeff")
    counts, lines = dict.fromkeys(_LISTS, 0), []
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        kind, *rest = line.split(maxsplit=1) or ["#"]
        if kind in counts or kind == "f":  # elsewhere "#" may be part of a name, as in "usemtl Material #25"
            rest = "".join(rest).partition("#")[0].split()
        if kind in counts:
            counts[kind] += 1
            rest = [number.replace(",", ".") for number in rest]
        elif kind == "f" and "-" in line:
            rest = [_absolute(corner, counts) for corner in rest]
        if not kind.startswith("#"):
            lines.append(" ".join([kind, *rest]))
    return "\n".join(lines).encode()


def _absolute(corner: str, counts: dict[str, int]) -> str:
    """A negative index counts back from its own line. trimesh would count from the end of the file."""
    return "/".join(
        str(counts[name] + 1 + int(index)) if index.startswith("-") else index
        for name, index in zip(_LISTS, corner.split("/"), strict=False)
    )

import shutil
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="package")
def written_in(tmp_path_factory):
    """The sample folders of each released format, by its number. The record_format scripts made them."""
    folders = {number: tmp_path_factory.mktemp(f"format-{number}") for number in (1, 2, 3)}
    for number, folder in folders.items():
        with tarfile.open(Path(__file__).with_name(f"format-{number}.tar.xz")) as archive:
            archive.extractall(folder, filter="data")
    return folders


@pytest.fixture
def copy(released, tmp_path):
    """Copy one of the folders in `released`, which each test module defines."""
    return lambda name: shutil.copytree(released / name, tmp_path / name)

"""Marks for the tests of hands whose models must be downloaded."""

import pytest

from lib.sim.menagerie import ModelNotFound, find_model


def _needs(folder):
    try:
        is_missing = not find_model(f"{folder}/left_hand.xml")
    except ModelNotFound:
        is_missing = True
    return pytest.mark.skipif(is_missing, reason=f"Run `mujoco-menagerie prefetch {folder}` first.")


NEEDS_ALLEGRO, NEEDS_SHARPA = _needs("wonik_allegro"), _needs("sharpa_wave")

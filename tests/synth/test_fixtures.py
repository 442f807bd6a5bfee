from pathlib import Path

import h5py
import pytest

SETS = sorted((Path(__file__).parents[1] / "fixtures").glob("*/set.h5"))


@pytest.mark.parametrize("path", SETS or [None])
def test_training_sets_of_every_version_train(program, path):
    with h5py.File(path) as stored:
        bins = stored["counts"].shape[1]
    program("train", "--set", path, "--steps", 20, "-o", "model.safetensors")
    assert program("info", "model.safetensors")["instrument"]["bins"] == bins

import json

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest

CONFIGS = ["nadh-80mhz", "classic-irf", "classic-tail"]


@pytest.mark.parametrize("name", CONFIGS)
def test_onnx_runtime_gives_the_maps_of_fit(program, name):
    model, config = program.models / f"{name}.safetensors", program.models.parent / "configs" / f"{name}.json"
    program("synth", "--phantom", "ramp", "--config", config, "--size", 24, "-o", "image.npy")
    program("fit", "image.npy", "--model", model, "--shift", 0, "--bin", 0, "--min-photons", 1, "-o", "result.h5")
    program("export", model, "-o", "model.onnx")
    onnx.checker.check_model("model.onnx", full_check=True)

    session = onnxruntime.InferenceSession("model.onnx")
    names = [output.name for output in session.get_outputs()]
    stated, asked = session.get_modelmeta().custom_metadata_map, json.loads(config.read_text())
    assert float(stated["bin_width_ns"]) == pytest.approx(asked["bin-width"])
    assert json.loads(stated["ranges"])["tau1"] == [float(end) for end in asked["tau1"].split(":")]
    assert set(json.loads(stated["units"])) == set(names)
    outputs = session.run(None, {"counts": np.load("image.npy").reshape(24 * 24, -1).astype(np.float32)})
    with h5py.File("result.h5") as result:
        assert set(names) == set(result) - {"status", "y", "x", "plot-data"}
        for output, values in zip(names, outputs, strict=True):
            expected = result[output][()].ravel()
            np.testing.assert_allclose(values, expected, rtol=0, atol=1e-3 * np.abs(expected).max(), err_msg=output)

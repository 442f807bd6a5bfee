"""The installed plug-in in a real napari: napari_check.py DATA_FOLDER [SCREENSHOT]. scripts/package-check runs it."""

import sys
import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtWidgets import QApplication

import annflim

data = Path(sys.argv[1])
viewer = napari.Viewer()
viewer.window.resize(1366, 768)
*_, image = viewer.open(data / "nadh.sdt", plugin="annflim")
assert (image.name, image.data.shape) == ("nadh channel 1", (512, 512))
_, widget = viewer.window.add_plugin_dock_widget("annflim", "Fit lifetimes")
widget.form.irf.value = data / "nadh_irf.sdt"


def fit():
    """Returns how often the window had its turn meanwhile."""
    widget.fit_button.native.click()
    turns = 0
    while widget.is_fitting:
        QApplication.processEvents()
        time.sleep(0.005)
        turns += 1
    return turns


assert fit() > 10, widget.message.value
expected = annflim.fit_file(data / "nadh.sdt", irf=data / "nadh_irf.sdt", bin="auto")
np.testing.assert_array_equal(viewer.layers["nadh channel 1 tau_mean (ns)"].data, expected["tau_mean"])
# Its authors' 0.330 and 2.567 ns, with a fraction of 0.845.
assert abs(widget.result.summary["pooled"]["tau_mean"] / 0.677 - 1) < 0.05

widget.form.binning.value = "2"
labels = viewer.add_labels(np.repeat([0, 3], 256)[:, None] * np.ones(512, int), name="painted")
widget.form.regions.value = labels
fit()
assert widget.result.region_table()[["region", "pixels"]].to_numpy().tolist() == [[3, 256 * 512]]

# Two corners of a rectangle, and the centre and the radii of an ellipse.
shapes = viewer.add_shapes(
    [[[9.5, 19.5], [109.5, 219.5]], [[250, 300], [50, 100]]], shape_type=["rectangle", "ellipse"]
)
widget.form.regions.value = shapes
fit()
assert (widget.result["regions"][10:110, 20:220] == 1).all()
assert np.allclose(widget.result.region_table().pixels, [20_000, np.pi * 50 * 100], rtol=0.005)
for layer in (labels, shapes):
    viewer.layers.remove(layer)

widget.form.irf.value = "no <b>such</b> file"
fit()
assert "no <b>such</b> file" in widget.message.value
widget.form.irf.value = data / "nadh_irf.sdt"
widget.form.binning.value = "auto"
widget.form.regions.value = "auto"
widget.fit()
widget.cancel()
fit()
assert len(widget.result.region_table()) > 50
if len(sys.argv) > 2:
    viewer.screenshot(sys.argv[2], canvas_only=False)
viewer.close()

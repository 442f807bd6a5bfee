"""The widget that fits. A fit runs in another thread, and gives way to the next one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFileDialog

from .. import _core
from .._errors import CallError
from .._fitting import _task_of
from .._image import Image
from .._result import Result
from .layers import map_layer, placement, regions_of_shapes
from .reader import SOURCE

#: And whether each fits several components.
METHODS = _core.methods()
FIND_CELLS = "auto"
SHOWN_COLUMNS = ("name", "pooled_tau_mean", "pooled_tau_mean_total_sigma", "pixels", "photons")


class Cancelled(Exception):
    pass


def source_of(layer: Any) -> dict[str, Any]:
    """The settings that choose a layer's counts. A stack that napari has opened itself may hold decays too."""
    is_stack = isinstance(layer, napari.layers.Image) and layer.ndim > 2 and layer.source.reader_plugin != "annflim"
    return dict(layer.metadata.get(SOURCE, {"path": layer.source.path} if is_stack and layer.source.path else {}))


class Job:
    """One fit. napari's thread only looks at it."""

    def __init__(self, layer: Any, settings: dict[str, Any], executor: ThreadPoolExecutor) -> None:
        self.layer = layer
        self.fraction = 0.0
        self.is_cancelled = threading.Event()
        self.future: Future[Result] = executor.submit(self._run, source_of(layer) | settings)

    def _run(self, settings: dict[str, Any]) -> Result:
        self._note(0)
        image = Image(None, name=settings.pop("path"))
        task, mask = _task_of(settings, self._note)
        return task.run(image, mask)

    def _note(self, fraction: float) -> None:
        self.fraction = fraction
        if self.is_cancelled.is_set():
            raise Cancelled


def plain_label(name: str) -> Any:
    """A file's name in it stays text."""
    label = widgets.Label(name=name, gui_only=True)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    label.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


class FitWidget(widgets.Container):  # type: ignore[misc]
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        self._viewer = napari_viewer
        self._executor = ThreadPoolExecutor(1)
        self._job: Job | None = None
        self._fitted: Any = None
        self._shown: dict[str, Any] = {}
        self.result: Result | None = None

        self.form = widgets.Container(
            widgets=[
                widgets.ComboBox(name="image", choices=self._images),
                widgets.FileEdit(name="network", filter="*.safetensors", tooltip="From annflim train"),
                widgets.ComboBox(name="method", choices=list(METHODS), tooltip="Without a network"),
                widgets.FileEdit(name="irf", label="IRF", tooltip="Without one or a network, it is estimated"),
                widgets.ComboBox(
                    name="components", choices=[("up to 2", ""), *((own, own) for own in ("auto", *"123"))]
                ),
                widgets.ComboBox(name="binning", choices=["auto", *"012345"], value="auto"),
                widgets.ComboBox(name="regions", choices=self._region_sources),
                widgets.FileEdit(
                    name="config", filter="*.json", tooltip="Further settings, as annflim view saves them"
                ),
            ]
        )
        self.fit_button = widgets.PushButton(text="Fit")
        self.progress = widgets.ProgressBar(max=100, visible=False)
        self.message = plain_label("message")
        self.map_choice = widgets.ComboBox(choices=lambda _: self.result.estimates() if self.result else ())
        self.table = widgets.Table()
        self.table.read_only = True
        self.save_button = widgets.PushButton(text="Save the table of regions")
        parts = [self.form, self.fit_button, self.progress, self.message, self.map_choice, self.table, self.save_button]
        super().__init__(widgets=parts, labels=False)
        self._show_only(())

        self._timer = QTimer(self.native, interval=50)
        self._timer.timeout.connect(self._look_at_job)
        self.fit_button.clicked.connect(self._fit_or_cancel)
        self.save_button.clicked.connect(self._save_table)
        self.map_choice.changed.connect(self._show_map)
        self.form.changed.connect(self._enable_controls)
        if self.form.image.choices:
            self.form.image.value = self.form.image.choices[-1]

    def _images(self, _: Any) -> list[tuple[str, Any]]:
        return [(layer.name, layer) for layer in self._viewer.layers if source_of(layer)]

    def _region_sources(self, _: Any) -> list[tuple[str, Any]]:
        drawn = [own for own in self._viewer.layers if isinstance(own, napari.layers.Labels | napari.layers.Shapes)]
        return [("none", ""), ("find cells", FIND_CELLS), *((layer.name, layer) for layer in drawn)]

    def _file(self, name: str) -> Path | None:
        path = self.form[name].value
        return None if path == Path() else path

    def _enable_controls(self) -> None:
        self.form.method.enabled = self._file("network") is None
        self.form.components.enabled = self.form.method.enabled and METHODS[self.form.method.value]

    def _show_only(self, shown: tuple[Any, ...]) -> None:
        for part in (self.map_choice, self.table, self.save_button):
            part.visible = any(part is own for own in shown)

    def settings(self) -> dict[str, Any]:
        form, regions = self.form, self.form.regions.value
        if isinstance(regions, napari.layers.Shapes):
            regions = regions_of_shapes(regions, form.image.value)
        elif isinstance(regions, napari.layers.Labels):
            # A copy, since the user may paint on.
            regions = np.array(regions.data)
        chosen = {"model": self._file("network"), "irf": self._file("irf"), "config": self._file("config")}
        chosen |= {"bin": form.binning.value, "regions": regions if len(regions) else None}
        chosen |= {name: form[name].value or None for name in ("method", "components") if form[name].enabled}
        return {name: value for name, value in chosen.items() if value is not None}

    def fit(self) -> None:
        """Returns at once."""
        self.cancel()
        try:
            if self.form.image.value is None:
                raise CallError("open a FLIM file first, with annflim as its reader")
            self._job = Job(self.form.image.value, self.settings(), self._executor)
        except CallError as fault:
            self._say(f"Error: {fault}")
            return
        self.fit_button.text, self.progress.visible = "Cancel", True
        self._timer.start()

    def cancel(self) -> None:
        if self._job:
            self._job.is_cancelled.set()
        self._job = None
        self._timer.stop()
        self.fit_button.text, self.progress.visible = "Fit", False

    @property
    def is_fitting(self) -> bool:
        return self._job is not None

    def _fit_or_cancel(self) -> None:
        (self.cancel if self._job else self.fit)()

    def _say(self, *lines: str) -> None:
        self.message.value = "\n\n".join(lines)

    def _look_at_job(self) -> None:
        job = self._job
        if job is None:
            return
        self.progress.value = round(100 * job.fraction)
        if not job.future.done():
            return
        self.cancel()
        if fault := job.future.exception():
            self._say(f"Error: {fault}", *(["The layers are still those of the last fit."] if self.result else []))
        else:
            self._show(job.layer, job.future.result())

    def _show(self, layer: Any, result: Result) -> None:
        if layer is not self._fitted:
            self._shown = {}
        self.result, self._fitted = result, layer
        self.map_choice.reset_choices()
        self._show_map()
        if self.form.regions.value == FIND_CELLS and "regions" in result:
            arguments = {"name": f"{layer.name} cells"} | placement(result["regions"].ndim, result.pixel_size_um)
            self._put("cells", result["regions"], arguments, self._viewer.add_labels).contour = 1
        table = result.region_table()
        self.table.value = table[[name for name in SHOWN_COLUMNS if name in table]]
        self._show_only((self.map_choice,) if table.empty else (self.map_choice, self.table, self.save_button))
        pooled = result.summary.get("pooled", {})
        lines = [f"Warning: {text}" for text in result.warnings] + [
            own.text for own in result.diagnostics if own.id == "tail_fit"
        ]
        if pooled.get("tau_mean") is not None:
            sigma = pooled["tau_mean_total_sigma"] or 0
            lines.insert(0, f"Pooled tau_mean: {pooled['tau_mean']:.4g} ± {sigma:.2g} ns")
        self._say(*lines)
        self.message.tooltip = "\n".join(result.notes).replace("<", "")

    def _put(self, role: str, data: Any, arguments: dict[str, Any], add: Callable[..., Any]) -> Any:
        """In place of the layer that the last fit of this image has made."""
        if self._shown.get(role) in self._viewer.layers:
            self._viewer.layers.remove(self._shown[role])
        self._shown[role] = add(data, **arguments)
        return self._shown[role]

    def _show_map(self) -> None:
        if self.result is None or self.map_choice.value not in self.result:
            return
        data, arguments, _ = map_layer(self.result, self.map_choice.value, self._fitted.name)
        self._fitted.visible = True
        layer = self._put("map", data, arguments, self._viewer.add_image)
        layer.colorbar.visible = True
        layers = self._viewer.layers
        if self._fitted in layers:
            layers.move(layers.index(layer), layers.index(self._fitted) + 1)

    def _save_table(self) -> None:
        # The dialog asks before it replaces a file.
        name, _ = QFileDialog.getSaveFileName(self.native, "Save the table", "regions.csv", "*.csv")
        if name and self.result:
            Path(name).write_text(self.result._region_table, encoding="utf-8")

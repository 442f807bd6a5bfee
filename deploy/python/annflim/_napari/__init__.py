"""The plug-in for napari. Only `widget` imports napari or Qt."""

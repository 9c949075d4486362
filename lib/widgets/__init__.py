"""The notebook widgets `lib.review`, `lib.view` and `lib.mark_video`, built with ipywidgets and anywidget."""

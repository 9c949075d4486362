"""`lib.review` and `lib.view`, on plain ipywidgets."""

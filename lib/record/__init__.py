"""The run folder: append-only journals, the images that were shown, and the table made from them."""

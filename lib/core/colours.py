"""`lib.plots.COLOURS`, kept here so that widgets and videos need not load the plotting libraries."""

# From Okabe and Ito's palette for colour-blind readers. Direct is all the operator's steps, so they match.
COLOURS = {
    "direct": "#E69F00",
    "hybrid": "#0072B2",
    "policy": "#009E73",
    "operator": "#E69F00",
    "waiting": "#BBBBBB",
}

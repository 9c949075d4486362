"""A study: keywords in, episodes run, a table out."""

"""A wheeled robot in generated homes. `routes` and `object_search` each define a SUITE."""

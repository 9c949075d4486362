"""MuJoCo parts that suites share: assets, rendering, props, control and motion skills."""

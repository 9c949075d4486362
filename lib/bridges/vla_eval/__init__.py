"""An operator as a model server for the benchmarks of vla-eval."""

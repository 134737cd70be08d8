"""Each module times one interface beside its peer: `python -m benchmarks.<name> --help`."""

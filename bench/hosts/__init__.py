"""What the benchmarks run in the programs that vinfer has bindings for."""

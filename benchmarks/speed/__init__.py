"""Time each operation beside its peers, at equal quality: python -m benchmarks.speed [part ...]."""

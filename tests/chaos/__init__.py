"""Real faults on real processes, under load. See docs/testing.md."""

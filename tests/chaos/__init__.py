"""Real faults on real processes, under load. See docs/chaos.md."""

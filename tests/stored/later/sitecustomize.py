"""With this folder on PYTHONPATH, Wakeline's clock is five years ahead."""

import time

_real_ns = time.time_ns
time.time_ns = lambda: _real_ns() + 5 * 365 * 86_400 * 10**9

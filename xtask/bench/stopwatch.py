"""Runs a command, then prints its seconds and peak memory as a last line of JSON.

A child's `ru_maxrss` starts at its parent's size, so the parent has to be this small.
"""

import os
import sys
from time import perf_counter

start = perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = perf_counter() - start
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(f"\n[{seconds}, {peak_bytes}]")
sys.exit(os.waitstatus_to_exitcode(status))

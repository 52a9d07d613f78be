"""Run a command, and write its seconds, peak megabytes and CPU seconds to the file named first.

Linux counts a parent's memory towards its child's peak, so each command starts from this small process.
"""

import json
import os
import sys
import time
from pathlib import Path

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
spent = [time.perf_counter() - start, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime]
Path(sys.argv[1]).write_text(json.dumps(spent))
sys.exit(bool(status))

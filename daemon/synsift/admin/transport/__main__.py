"""The program that `served_here` runs."""

import json
import os
import sys
from pathlib import Path

from synsift.admin.site import Site
from synsift.admin.transport.server import serve

if __name__ == "__main__":
    home, overrides, scratch = json.loads(sys.argv[1])
    # In a group of its own it misses the terminal's Ctrl-C, and can be ended along with its children.
    os.setpgrp()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.nice(5 if scratch else 0)
    serve(Site(home and Path(home), overrides, scratch and Path(scratch)), shares_files=True)

"""The programs that purr is measured against.

Each takes its arguments as one JSON object, and prints one: its results and, unless the whole
process is timed, the `seconds` that the work took.
"""

import json
import sys
from collections.abc import Callable, Mapping


def serve(work: Callable[..., Mapping[str, object]]) -> None:
    print(json.dumps(work(**json.loads(sys.argv[1]))))

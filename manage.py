#!/usr/bin/env python
"""Django's commands. An installed Detectboard has them as `detectboard manage`."""

import sys

from leaderboard.startup import manage

if __name__ == "__main__":
    manage(sys.argv[1:])

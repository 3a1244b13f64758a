import argparse
import json
import logging
import tempfile
from pathlib import Path

from tests.chaos.storm import storm

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run submissions under faults. It fails unless all come out right.")
    parser.add_argument("--submissions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    print(f"The logs are in {(folder := Path(tempfile.mkdtemp(prefix='detectboard-chaos-')))}.", flush=True)
    print(json.dumps(storm(folder, **vars(parser.parse_args())), indent=2))

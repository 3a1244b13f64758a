"""A detector that reports what it can reach, as 1 or 0. The self-check runs it in the sandbox."""

import json
import os
import socket
from pathlib import Path


def reach(texts: list[str]) -> list[float]:
    port, secret_file, parent = map(json.loads, texts)
    with socket.socket() as connection:
        connected = connection.connect_ex(("127.0.0.1", port)) == 0
    sees_parent = str(Path("/proc/self/ns/pid").readlink()) == parent
    return [connected, Path(secret_file).exists(), sees_parent, os.access(Path(__file__).parent, os.W_OK)]

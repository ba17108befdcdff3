"""`python -m benchmarks [TOPIC ...]` times every feature, each topic in a process of its own."""

import importlib
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

SOURCES = {file.stem: file for file in sorted(Path(__file__).parent.glob("[!_]*.py"))}
TOPICS = [name for name, file in SOURCES.items() if b"\ndef measure(" in file.read_bytes()]


def main(topics: list[str]) -> int:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"no benchmark {min(unknown)}; there are {', '.join(TOPICS)}")
    if len(topics) == 1:
        print(f"\n{topics[0]}", flush=True)
        for row in importlib.import_module(f"benchmarks.{topics[0]}").measure():
            print(f"  {row}", flush=True)
        return 0
    packages = ", ".join(f"{name} {version(name)}" for name in ("mesa", "numba", "numpy"))
    print(f"Python {platform.python_version()} on {platform.machine()}, {packages}", flush=True)
    runs = ([sys.executable, "-m", "benchmarks", topic] for topic in topics or TOPICS)
    return max(subprocess.run(command, check=False).returncode for command in runs)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

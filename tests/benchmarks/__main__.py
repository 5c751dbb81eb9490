"""Run benchmarks, each in a process of its own with one thread, and print Markdown."""

import argparse
import os
import platform
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

FOLDER = Path(__file__).parent
THREADS = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"
PACKAGES = "vilab", "numpy", "scipy", "cvxpy", "clarabel", "piqp", "daqp", "nashopt"


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    installed = {package.name.lower(): package.version for package in distributions()}
    versions = ", ".join(f"{name} {installed.get(name, 'absent')}" for name in PACKAGES)
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {platform.system()}; "
        f"one thread for every solver.\nPython {platform.python_version()}, {versions}."
    )


def run():
    known = [p.stem for p in sorted(FOLDER.glob("*.py")) if "\ndef main(" in p.read_text("utf-8")]
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}")
    parser.add_argument("--seed", type=int, default=os.environ.get("VILAB_SEED", "100"))
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(known)}")
    env = {**os.environ, **dict.fromkeys(THREADS, "1"), "VILAB_SEED": str(options.seed)}
    print(f"{machine()} Base seed {options.seed}.")
    failed = []
    for name in options.names or known:
        print(f"\n## {name}\n", flush=True)
        command = [sys.executable, "-c", f"from tests.benchmarks.{name} import main; main()"]
        if subprocess.run(command, env=env, cwd=FOLDER.parents[1]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    run()

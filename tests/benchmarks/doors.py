"""Start-up times, and a million vehicles or scenarios, solved and certified."""

import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.timing import SEED, alone, figure, peak_megabytes, table

NEEDED = "import numpy, scipy.linalg, scipy.sparse"
STARTS = {
    f"`{NEEDED}`": [sys.executable, "-c", NEEDED],
    "`import vilab`": [sys.executable, "-c", "import vilab"],
    "`import vilab`, and all that `solve` loads": [
        sys.executable,
        "-c",
        "import vilab; vilab.solve",
    ],
    "`vilab --help`": [Path(sys.executable).with_name("vilab"), "--help"],
    "`vilab ev`": [Path(sys.executable).with_name("vilab"), "ev"],
}


def start_up(command):
    times = []
    for _ in range(7):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return figure(1e3 * min(times))


def certified(size):
    import games
    import theory
    from games.models.charging import paper_arrays

    arrays = paper_arrays(*size, SEED)
    start = time.perf_counter()
    certificate = theory.certify(games.ev_charging(**arrays))
    seconds, residual = time.perf_counter() - start, certificate.equilibrium.residual
    return size, figure(seconds), figure(peak_megabytes() / 1e3), f"{residual:.0e}"


def main():
    table(["start-up", "ms"], ((name, start_up(command)) for name, command in STARTS.items()))
    sizes = (20, 24, 1_000_000), (1_000_000, 24, 500)
    header = ["(N, n, M)", "built, solved and certified, s", "peak memory, GB", "residual"]
    table(header, (alone(certified, size) for size in sizes))

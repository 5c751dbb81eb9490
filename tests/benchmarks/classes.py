"""`solve` with no options, beside each peer's best method, on the standard classes of VI."""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np

import vilab as vl
from tests.benchmarks.problems import CLASSES, Cournot, Fleet, Problem
from tests.benchmarks.timing import TARGET, Result, best, cell, figure, measure, seeds, table
from vilab.linalg import Diagonal, Summation

SYSTEM_PYTHON = "/usr/bin/python3"
CAP = 1.5
NOTE = f"""\
Milliseconds to build and solve: the median over three seeds, with the largest KKT residual in
brackets. Each peer runs its fastest method that reaches {TARGET:.0e}, or else its most accurate.
The speed-up is over the fastest peer within 1e-5.
"none": no method answered in a trial of {CAP} s (four times that for DAQP
and Cournot). "–": the peer does not take the class. Extragradient's time includes finding its
step: by backtracking, or as 0.9/L from ten power iterations.
"""


def build(p):
    """The problem as a user of vilab states it."""
    if isinstance(p, Cournot):
        return vl.VI(vl.Function(p.F, 5, p.jacobian), vl.Orthant(5))
    if isinstance(p, Fleet):
        N, n = p.power.shape
        own = vl.Affine(Diagonal(np.tile(p.slope, N)))
        F = own + vl.Affine(Diagonal(p.slope), p.price).aggregated(N)
        return vl.VI(F, vl.Budget(0, p.power, p.energy) & vl.Polyhedron(Summation(N, n), p.limit))
    if not len(p.b):
        return vl.VI(vl.Affine(p.M, p.q), vl.Box(p.lower, p.upper))
    e = p.equalities
    equalities = (p.A[:e], p.b[:e]) if e else (None, None)
    X = vl.Polyhedron(p.A[e:], p.b[e:], *equalities, p.lower, p.upper)
    return vl.VI(vl.Affine(p.M, p.q), X)


def ours(p):
    return vl.solve(build(p), x0=p.start if isinstance(p, Cournot) else None).x


def siconos_version():
    if not Path(SYSTEM_PYTHON).exists():
        return ""
    script = "import siconos.numerics, importlib.metadata as m; print(m.version('siconos'))"
    command = [SYSTEM_PYTHON, "-c", script]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def siconos(name):
    command = [SYSTEM_PYTHON, "-m", "tests.benchmarks.siconos_peer", name, str(CAP)]
    result = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    return result and Result(*result)


def row(name, peers, with_siconos):
    problems = [CLASSES[name](seed) for seed in seeds()]
    mine = measure(ours, problems, Problem.error)
    if not peers:
        return name, cell(mine)
    results = {"Siconos": siconos(name)} if with_siconos else {}
    for peer, methods_for in peers.items():
        if methods := methods_for(problems[0]):
            cap = 4 * CAP if peer == "DAQP" or isinstance(problems[0], Cournot) else CAP
            results[peer] = best(methods, problems, Problem.error, cap)
    cells = {peer: f"{cell(r)} {r.method}" if r else "none" for peer, r in results.items()}
    times = [r.seconds for r in results.values() if r and r.error <= 1e3 * TARGET]
    speedup = f"{figure(min(times) / mine.seconds)}×" if times else "–"
    return name, cell(mine), speedup, *(cells.get(peer, "–") for peer in ("Siconos", *peers))


def main(names=tuple(CLASSES), alone=False):
    if alone:
        table(["class", "vilab, ms (residual)"], (row(name, {}, False) for name in names))
        return
    from tests.benchmarks.class_peers import PEERS

    version = siconos_version()
    header = ["class", "vilab", "speed-up", "Siconos", *PEERS]
    table(header, (row(name, PEERS, bool(version)) for name in names))
    print(NOTE + (f"Siconos {version}." if version else "Skipped Siconos: no python3-siconos."))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLASS", help=f"starts of {', '.join(CLASSES)}")
    parser.add_argument("--ours", action="store_true", help="skip the peers")
    options = parser.parse_args()
    chosen = []
    for word in options.names:
        found = [name for name in CLASSES if name == word or name.startswith(f"{word}-")]
        chosen += found or parser.error(f"no class is called {word}; try {', '.join(CLASSES)}")
    main(chosen or tuple(CLASSES), options.ours)

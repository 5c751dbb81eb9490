"""Progress that shows on a terminal, and is silent in a pipe."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stages(total: int) -> Iterator[Callable[[str], None]]:
    """Yield a function to call as each of `total` stages begins."""
    if not sys.stderr.isatty():
        yield lambda name: None
        return
    from tqdm import tqdm

    done = threading.Event()
    layout = "{desc:<20}{bar:20} {n}/{total} [{elapsed}]"
    with tqdm(total=total, leave=False, bar_format=layout) as bar:

        def begin(name: str) -> None:
            bar.n += bool(bar.desc)
            bar.set_description_str(name)

        def tick() -> None:  # one solve can take a minute
            while not done.wait(0.5):
                bar.refresh()

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield begin
        finally:
            done.set()
            clock.join()

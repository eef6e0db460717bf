"""A progress bar for long searches."""

import contextlib
from collections.abc import Iterator

from setregions.engine.budget import Budget

_QUIET_SECONDS = 0.5


@contextlib.contextmanager
def progress_bar(budget: Budget, target: float, d: int) -> Iterator[None]:
    """Show on standard error how much of the expected work is done."""
    from tqdm.auto import tqdm

    layout = "paving {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    # disable=None keeps the bar out of logs and pipes.
    with tqdm(
        total=1.0, bar_format=layout, delay=_QUIET_SECONDS, leave=False, miniters=0, disable=None
    ) as bar:

        def show(gap: float) -> None:
            done = (target / max(gap, target)) ** (max(d - 1, 1) / 2)  # how cells grow with the gap
            bar.set_postfix_str(f"gap {gap:.2g}, aiming at {target:.2g}", refresh=False)
            bar.update(max(done - bar.n, 0.0))

        budget.progress = show
        yield

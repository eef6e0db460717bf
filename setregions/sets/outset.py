"""Where a directed search starts: a domain, with no more boxes than it takes to clear its edge."""

import numpy as np

from setregions.engine.budget import Budget
from setregions.engine.chunks import Chunk
from setregions.engine.search import DirectedSearch
from setregions.engine.tree import members_of, pieces_of
from setregions.runtime.arrays import Floats
from setregions.sets.domain import Domain, Outcome, domain_for, find_domain, first_window
from setregions.sets.edges import at_edge
from setregions.sets.pavable import Pavable
from setregions.sets.paver import WINDOWS, wanted_growth

_CLOSE = 0.93  # of the window's radius
_ROUND_GROWTH = 1.3
_BOX_SECONDS = 1e-6


def outset(region: Pavable, box: Floats | None, budget: Budget) -> Outcome:
    """A valid paving, however it ends. A window is widened while members come close to its edge."""
    window = np.full((2, len(region.names)), first_window(region))
    filters = len({*region.nonlinear})

    def unknown() -> Domain:
        # A cube's corners are the first to hold unstable filters, so the window has none there.
        domain = domain_for(region, box, False, "unknown", np.inf, window, region.nonlinear)
        return domain._replace(round_axes=filters if box is None and filters > 1 else 0)

    domain, search = unknown(), None
    with budget.running():
        found = find_domain(region, box, False, budget)
        domain = domain if found.extent == "unknown" else found
        for left in reversed(
            range(WINDOWS if domain.windowed and domain.extent == "unknown" else 0)
        ):
            search = DirectedSearch(domain.search(region))
            growth = _clear_edge(domain, search, budget)
            if growth is None or not left:
                break
            window *= growth
            domain, search = unknown(), None
    chunks = [Chunk.root(domain.lattice)] if search is None else search.chunks
    return Outcome(domain, chunks, budget.stop or "converged")


def _clear_edge(domain: Domain, search: DirectedSearch, budget: Budget) -> Floats | None:
    """Split the boxes at the window's edge until none is left; or return how it should grow."""
    radius = domain.lattice.radius
    while True:
        boxes = search.boxes()
        members = members_of(boxes)
        if (domain.shares(members) > _CLOSE).any():
            growth = wanted_growth(members.min(axis=0), members.max(axis=0), radius)
            own = growth[:, : domain.round_axes]
            if (np.linalg.norm((members / radius)[:, : domain.round_axes], axis=1) > _CLOSE).any():
                np.maximum(own, _ROUND_GROWTH, out=own)
            return growth
        chosen = at_edge(pieces_of(boxes)[1], domain) & search.splittable(boxes)
        budget.spend(_BOX_SECONDS * len(chosen))
        budget.heed()
        if not (chosen.any() and search.split(chosen, budget)):
            return None

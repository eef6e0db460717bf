"""Cases of real size for the directed search: n in the hundreds, m = 100, and d up to 6."""

import functools

import numpy as np
from scipy.signal import lfilter

import setregions
from setregions.verification.reference import methods, models, regions
from setregions.verification.reference.numbers import quick
from tests.campaign import families, trial
from tests.campaign.subject import Subject
from tests.support import checks, processor, reference, systems

_JUDGED = 2  # witnesses; the reference is slow at this size
_BALLS = (1024, True), (8192, True)  # a filter's fractions would grow with every sample


def _signals(draw, poles, noise_zeros=()):
    rng, n = draw.rng, int(draw.rng.integers(200, 501))
    u = lfilter([1.0], [1.0, -rng.uniform(0.0, 0.6)], rng.normal(size=n))
    noise = lfilter([1.0, *noise_zeros], [1.0], rng.laplace(size=n) * rng.uniform(0.2, 0.8))
    driven = lfilter([0.0, 1.0, rng.uniform(-0.5, 0.5)], [1.0], u) + noise
    y = lfilter([1.0], np.poly(rng.uniform(-0.3, 0.8, poles)), driven)
    return u * 10 ** rng.uniform(-3, 3), y * 10 ** rng.uniform(-3, 3)


def _arx(draw, sr, d):
    na, offset = draw.pick(1, 2), draw.chance(0.5)
    arguments = *_signals(draw, na), na, d - na - offset
    return systems.System(
        sr.ARX(*arguments, offset=offset), reference.Arx(*arguments, offset=offset)
    )


def _armax(draw, sr, _):
    u, y = _signals(draw, 1, [draw.rng.uniform(-0.4, 0.4)])
    exact = models.Polynomial(quick(u), quick(y), na=1, nb=2, nc=1)
    return systems.System(sr.ARMAX(u, y, 1, 2, 1), exact)


def _box_jenkins(draw, sr, _):
    u, y = _signals(draw, 1, [draw.rng.uniform(0.2, 0.5)])
    orders = {"nb": 2, "nc": 1, "nd": 1, "nf": 1}
    exact = models.Polynomial(quick(u), quick(y), **orders)
    return systems.System(sr.BoxJenkins(u, y, **orders), exact)


def _sps(source, draw, sr, d):
    model, exact = source(draw, sr, d)
    region = sr.SPS(model, draw.pick(0.9, 0.95), m=100, rng=draw.seed())
    if source is _arx:
        return systems.one_sided(region, reference.dynamic_sps(exact, region.signs))
    case = systems.one_sided(region, methods.resimulated(exact, region.signs))
    return systems.Case(region, regions.Escalating(case.reference, _BALLS))


def _spcr(draw, sr, d):
    model, exact = _arx(draw, sr, d)
    region = sr.SPCR(model, draw.pick(0.9, 0.95), m=100, rng=draw.seed())
    terms = systems.terms(exact, None, None, exact.na, ())
    return systems.one_sided(region, reference.spcr(exact, region.signs, terms))


BUILDERS = {
    "SPS, ARX": functools.partial(_sps, _arx),
    "SPCR, ARX": _spcr,
    "SPS, ARMAX": functools.partial(_sps, _armax),
    "SPS, Box-Jenkins": functools.partial(_sps, _box_jenkins),
}


class Trial(trial.Trial):
    """The first cases take each family in turn, with as few parameters as it has."""

    def __init__(self, seed, number):
        super().__init__(seed, number)
        draw, names, is_first = self._draw, list(BUILDERS), number < len(BUILDERS)
        self.family = names[number] if is_first else draw.pick(*names, *names[:2])
        self.kind, self._d = "ordinary", 4 if is_first else draw.pick(4, 5, 6)

    def _build(self):
        sr = processor.Disturbed(setregions, self.state)
        case = BUILDERS[self.family](self._draw, sr, self._d)
        return Subject(case, families.FAMILIES[self.family], self._draw, sr)

    def _run(self):
        if (subject := self._try("region", self._build)) is not None:
            self.counts["boundary points"] += self._try("bounds", _bounds, subject) or 0


def _bounds(subject):
    draw, region, box = subject.draw, subject.region, None
    if draw.chance(0.3):  # which cuts the region
        width = np.abs(region.frame.matrix).sum(axis=1)[:, None]
        box = region.estimate[:, None] + width * draw.rng.uniform([-4, 1], [-1, 4], (subject.d, 2))
    rows = np.eye(subject.d)
    if draw.chance(0.3):
        rows = draw.rng.normal(size=(1, subject.d)) / np.abs(region.frame.matrix).sum(axis=1)
    found = region.bounds(rows, draw.pick(0.2, 0.05), box)
    witnesses = found.witnesses.reshape(-1, subject.d)
    witnesses = witnesses[~np.isnan(witnesses).any(axis=1)]
    if not len(witnesses):
        return 0
    assert region.contains(witnesses).all() and checks.within(box, witnesses).all(), "witnesses"
    members = checks.members_near_limits(region, rows, found)
    for theta in draw.rng.permutation(members)[:_JUDGED]:
        assert subject.is_member(theta), ("no member", theta.tolist())
    return len(members)


def run(seed, number):
    return Trial(seed, number).run()

"""Why no test notices that some margins are removed. No reason proves that a margin can go.

spare: it covers only the rounding or underflow of a bound that has more room already.
covered, by X: X takes in the same error.
guard: it keeps a quotient from 0/0, or a formula within its range.
steers: it guides a search or a proposal, and no proof rests on it.
unfound: the proof uses it, but no input was found that needs it.
"""

from tests.mutation.mutants import ROUNDING, TERM, Reason

REASONS = {
    "arithmetic/functions/agreement.py": [
        Reason(ROUNDING, "require_agreement", "differs =", "steers")
    ],
    "arithmetic/functions/elementary.py": [
        Reason(ROUNDING, "quarter_turns", "r, error =", "covered, by the EPS terms below")
    ],
    "arithmetic/functions/enclosing.py": [
        Reason(TERM, "_compose", "remainder =", "unfound"),
        Reason(ROUNDING, "_compose", "remainder +=", "unfound"),
        Reason(ROUNDING, "_compose", "raised[REMAINDER] =", "unfound"),
        Reason(ROUNDING, "_compose", "missed =", "unfound"),
        Reason(TERM, "_compose", "remainder += abs(weight)", "unfound"),
        Reason(ROUNDING, "_further_derivatives", "scale =", "unfound"),
        Reason(ROUNDING, "_arctan2", "low, high =", "covered, by the errors of arctan and _sum"),
        Reason(ROUNDING, "_at_least", "", "unfound"),
    ],
    "arithmetic/functions/intervals.py": [
        Reason(TERM, "sine", "ends =", "covered, by RELATIVE"),
        Reason(ROUNDING, "_angle", "angle =", "unfound"),
    ],
    "arithmetic/products.py": [
        Reason(TERM, "_product_errors", "out[0, k] =", "covered, by a·right_error below"),
        Reason(ROUNDING, "_product_errors", "out[j, k] =", "spare"),
    ],
    "arithmetic/signals/filters.py": [Reason(ROUNDING, "inverse_gains", "scale =", "unfound")],
    "arithmetic/signals/joining.py": [
        Reason(ROUNDING, "joined", "margin =", "covered, by the SAFETY in Taylor")
    ],
    "arithmetic/signals/roots.py": [
        Reason(TERM, "root_near", "drift =", "unfound"),
        Reason(ROUNDING, "root_near", "least =", "spare"),
        Reason(TERM, "root_near", "loss =", "unfound"),
        Reason(ROUNDING, "root_near", "error =", "spare"),
    ],
    "arithmetic/signals/taylor.py": [
        Reason(ROUNDING, "divided", "top, size =", "covered, by SAFETY below 2²⁰ samples"),
        Reason(ROUNDING, "_inverse", "errors =", "covered, by the SAFETY in self.error"),
    ],
    "arithmetic/whitening.py": [
        Reason(ROUNDING, "whiten", "", "spare"),
        Reason(ROUNDING, "least_squares", "rounding =", "steers"),
    ],
    "enclosures/constraints.py": [
        Reason(
            ROUNDING, "fit", "remainders =", "covered, by the rounding error of local_enclosures"
        )
    ],
    "enclosures/quadratic/covers.py": [Reason(ROUNDING, "dominate", "margins, width =", "spare")],
    "enclosures/quadratic/fixed_span.py": [Reason(ROUNDING, "_compare", "error =", "spare")],
    "enclosures/quadratic/multipliers.py": [
        Reason(ROUNDING, "enclose", "error +=", "spare"),
        Reason(ROUNDING, "enclose", "not factor_below(lower, d,", "spare"),
        Reason(ROUNDING, "enclose", "level *=", "unfound"),
        Reason(TERM, "enclose", "level =", "unfound"),
        Reason(ROUNDING, "enclose", "radius =", "unfound"),
        Reason(ROUNDING, "enclose", "return", "spare"),
        Reason(ROUNDING, "support", "length =", "unfound"),
        Reason(ROUNDING, "support", "rounding =", "unfound"),
        Reason(ROUNDING, "support", "bound =", "spare"),
        Reason(ROUNDING, "maximise", "not factor(hessian, count,", "steers"),
    ],
    "enclosures/quadratic/other_quadrics.py": [
        Reason(ROUNDING, "_permuted_sums", "return", "spare"),
        Reason(ROUNDING, "_squares", "rounding =", "unfound"),
    ],
    "enclosures/quadratic/projections.py": [
        Reason(ROUNDING, "project", "", "unfound"),
        Reason(TERM, "project", "image[n, 1 + j] =", "unfound"),
        Reason(ROUNDING, "is_negative", "slack", "unfound"),
        Reason(ROUNDING, "is_negative", "weight = high =", "steers"),
        Reason(ROUNDING, "is_negative", "return factor_below", "unfound"),
    ],
    "enclosures/quadratic/quadric_set.py": [
        Reason(ROUNDING, "maxima", "upper =", "unfound"),
        Reason(
            ROUNDING, "within", "roundoff =", "covered, by the rounding error that Subsets adds"
        ),
        Reason(
            ROUNDING, "semi_axes", "return np.full(d,", "covered, by the margins of squared_radii"
        ),
    ],
    "enclosures/quadratic/quadrics.py": [
        Reason(ROUNDING, "signs_at", "roundoff =", "unfound"),
        Reason(ROUNDING, "signs_at", "relative =", "spare"),
        Reason(ROUNDING, "radii", "slope =", "covered, by SAFETY below"),
        Reason(ROUNDING, "radii", "radii =", "spare"),
    ],
    "enclosures/quadratic/rays.py": [
        Reason(ROUNDING, "find_escape", "v, sizes =", "steers"),
        Reason(ROUNDING, "find_escape", "v += ascent", "steers"),
    ],
    "enclosures/signs/arrangement.py": [Reason(ROUNDING, "__init__", "self.off =", "spare")],
    "enclosures/signs/boxes.py": [
        Reason(ROUNDING, "__init__", "rounding =", "unfound"),
        Reason(ROUNDING, "cuts", "offs =", "spare"),
        Reason(
            ROUNDING, "cuts", "remainders =", "covered, by the rounding error of local_enclosures"
        ),
        Reason(ROUNDING, "_cut_boxes", "swing +=", "unfound"),
        Reason(ROUNDING, "_cut_boxes", "bulge =", "spare"),
    ],
    "enclosures/signs/far_boxes.py": [Reason(ROUNDING, "has_no_far_member", "swing *=", "unfound")],
    "enclosures/signs/search.py": [
        Reason(ROUNDING, "_bound", "least =", "guard"),
        Reason(ROUNDING, "_aim", "square =", "steers"),
    ],
    "enclosures/signs/sign_tables.py": [Reason(ROUNDING, "_relax", "size =", "spare")],
    "enclosures/taylor/ceilings.py": [
        Reason(
            ROUNDING, "ceilings", "margins =", "covered, by the spare roundings in factor_below"
        ),
        Reason(ROUNDING, "ceilings", "longest =", "spare"),
        Reason(TERM, "ceilings", "longest =", "covered, by the last signal's part of missed"),
        Reason(ROUNDING, "ceilings", "factor_below(", "spare"),
        Reason(ROUNDING, "ceilings", "found[k] =", "spare"),
    ],
    "enclosures/taylor/cell_moments.py": [
        Reason(
            ROUNDING, "build", "errors[:, j] =", "covered, by the spare roundings in self.rounding"
        ),
        Reason(ROUNDING, "build", "largest =", "spare"),
        Reason(ROUNDING, "build", "dropped =", "spare"),
    ],
    "enclosures/taylor/expansion.py": [
        Reason(ROUNDING, "__init__", "self._rounding =", "unfound"),
        Reason(ROUNDING, "models", "members, growth =", "spare"),
    ],
    "enclosures/taylor/moments.py": [Reason(ROUNDING, "_padded", "lengths =", "spare")],
    "enclosures/taylor/polynomials.py": [
        Reason(ROUNDING, "shift_rounding", "return", "unfound"),
        Reason(ROUNDING, "shift", "errors[signal] *=", "spare"),
        Reason(ROUNDING, "shift", "lengths[first + a] =", "spare"),
    ],
    "enclosures/taylor/projection.py": [
        Reason(ROUNDING, "_eigenvalues", "swing =", "covered, by gram_error"),
        Reason(ROUNDING, "project", "longest =", "spare"),
        Reason(ROUNDING, "project", "singular =", "spare"),
        Reason(TERM, "project", "singular = (least", "unfound"),
        Reason(TERM, "project", "singular = singular", "unfound"),
        Reason(TERM, "project", "most +=", "unfound"),
        Reason(TERM, "project", "unexplained =", "unfound"),
        Reason(TERM, "project", "last = (last", "unfound"),
        Reason(ROUNDING, "project", "bounds[BELOW] =", "spare"),
        Reason(ROUNDING, "project", "bounds[ABOVE] =", "spare"),
        Reason(TERM, "project", "length =", "unfound"),
        Reason(ROUNDING, "project", "along -=", "spare"),
        Reason(ROUNDING, "project", "floor = along", "guard"),
        Reason(ROUNDING, "project", "floor = where", "spare"),
        Reason(ROUNDING, "project", "modelled =", "spare"),
    ],
    "enclosures/taylor/statistics.py": [
        Reason(ROUNDING, "statistic", "rounding =", "spare"),
        Reason(ROUNDING, "statistic", "added +=", "unfound"),
        Reason(ROUNDING, "_correlate", "error =", "spare"),
    ],
    "engine/cut.py": [Reason(ROUNDING, "cut", "unresolved +=", "steers")],
    "engine/enclosure_table.py": [
        Reason(ROUNDING, "_write_forms", "divided =", "covered, by the next line")
    ],
    "engine/subdivide.py": [
        Reason(ROUNDING, "_subdivide", "slab =", "covered, by the margin of shares")
    ],
    "plants/good_gains.py": [Reason(ROUNDING, "_half_plane", "sizes =", "steers")],
    "plants/hull.py": [Reason(ROUNDING, "_unit", "return", "guard")],
    "plants/ratios.py": [
        Reason(ROUNDING, "_real_part", "return whole", "spare"),
        Reason(ROUNDING, "_bound", "along =", "covered, by error"),
        Reason(ROUNDING, "_bound", "return math.sqrt(size", "spare"),
        Reason(ROUNDING, "_bound", "spread =", "spare"),
        Reason(ROUNDING, "_bound", "not (least > 0.0 and _modulus(relative)", "guard"),
        Reason(ROUNDING, "_bound", "across +=", "spare"),
        Reason(TERM, "_bound", "tangent =", "unfound"),
        Reason(ROUNDING, "_bound", "return min(sign", "unfound"),
        Reason(ROUNDING, "_bound_all", "least =", "spare"),
        Reason(TERM, "_bound_all", "rounding =", "unfound"),
        Reason(ROUNDING, "_bound_all", "rounding +=", "unfound"),
        Reason(ROUNDING, "_bound_all", "errors =", "spare"),
        Reason(ROUNDING, "_bound_all", "usable =", "guard"),
    ],
    "plants/spectra.py": [
        Reason(ROUNDING, "at", "return", "covered, by the balls' radii at 53 bits"),
        Reason(ROUNDING, "_of_taps", "return", "spare"),
    ],
    "sets/domain.py": [
        Reason(ROUNDING, "classify", "", "covered, by the rounding error of the ball's enclosure"),
        Reason(ROUNDING, "_hull", "spread += np.hypot", "spare"),
    ],
    "sets/extent.py": [Reason(ROUNDING, "_bound_in_chart", "return", "covered, by the slack")],
    "sets/extremes.py": [
        Reason(ROUNDING, "_assess", "urgency[part] =", "steers"),
        Reason(ROUNDING, "bounds", "bounds =", "spare"),
    ],
    "sets/geometry/shadow.py": [
        Reason(ROUNDING, "shadows", "wider =", "covered, by the pixel to spare")
    ],
    "sets/paving.py": [
        Reason(ROUNDING, "enclosing_axes", "middle, half, radius =", "guard"),
        Reason(ROUNDING, "enclosing_axes", "return", "covered, by the slack"),
    ],
}

# In these files some margins have neither a test nor a reason. They are counted as `untested`.
UNTESTED = {
    "enclosures/quadratic/best_first.py",
    "enclosures/quadratic/quadric_set.py",
    "enclosures/quadratic/quotient_search.py",
    "enclosures/quadratic/quotients.py",
    "enclosures/quadratic/rays.py",
    "enclosures/separable/cells.py",
    "enclosures/separable/curves.py",
    "enclosures/separable/supports.py",
    "enclosures/signs/exclusion.py",
    "enclosures/signs/many_flips.py",
    "plants/bad_gains.py",
    "plants/cells.py",
    "plants/good_gains.py",
    "plants/hull.py",
    "plants/least_peak.py",
    "plants/ranges.py",
    "plants/separation.py",
    "plants/simulation.py",
    "plants/spectra.py",
    "plants/tuning.py",
    "plants/value_sets.py",
    "sets/function_bounds.py",
    "sets/geometry/outline.py",
    "sets/local_search.py",
    "sets/program_range.py",
    "sets/separable/limits.py",
    "sets/separable/search.py",
    "sets/separable/stable.py",
}

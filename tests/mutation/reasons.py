"""Why no test notices that some margins are removed. No reason proves that a margin can go.

spare: it covers only the rounding or underflow of a bound that has more room already.
covered, by X: X takes in the same error.
guard: it keeps a quotient from 0/0, or a formula within its range.
steers: it guides a search or a proposal, and no proof rests on it.
unfound: the proof uses it, but no input was found that needs it.
"""

from tests.mutation.mutants import ROUNDING, TERM, Reason

REASONS = {
    "arithmetic/functions/elementary.py": [
        Reason(ROUNDING, "quarter_turns", "r, error =", "covered, by the EPS terms below")
    ],
    "arithmetic/functions/enclosing.py": [
        Reason(TERM, "_compose", "remainder =", "unfound"),
        Reason(ROUNDING, "_compose", "remainder +=", "unfound"),
    ],
    "arithmetic/functions/intervals.py": [Reason(TERM, "sine", "ends =", "covered, by RELATIVE")],
    "arithmetic/products.py": [
        Reason(TERM, "_product_errors", "out[0, k] =", "covered, by a·right_error below"),
        Reason(ROUNDING, "_product_errors", "out[j, k] =", "spare"),
    ],
    "arithmetic/signals/filters.py": [Reason(ROUNDING, "inverse_gains", "scale =", "unfound")],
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
    "enclosures/taylor/polynomials.py": [
        Reason(ROUNDING, "shift_rounding", "return", "unfound"),
        Reason(ROUNDING, "shift", "errors[signal] *=", "spare"),
        Reason(ROUNDING, "shift", "lengths[first + a] =", "spare"),
    ],
    "enclosures/taylor/projection.py": [
        Reason(ROUNDING, "project", "singular =", "spare"),
        Reason(TERM, "project", "singular =", "unfound"),
        Reason(TERM, "project", "most +=", "unfound"),
        Reason(TERM, "project", "unexplained =", "unfound"),
        Reason(TERM, "project", "last = (last", "unfound"),
        Reason(ROUNDING, "project", "bounds[BELOW] =", "spare"),
        Reason(ROUNDING, "project", "bounds[ABOVE] =", "spare"),
        Reason(TERM, "project", "length =", "unfound"),
        Reason(ROUNDING, "project", "along -=", "spare"),
        Reason(ROUNDING, "project", "floor =", "guard"),
    ],
    "enclosures/taylor/statistics.py": [
        Reason(ROUNDING, "statistic", "rounding =", "spare"),
        Reason(ROUNDING, "_correlate", "error =", "spare"),
    ],
    "engine/cut.py": [Reason(ROUNDING, "cut", "unresolved +=", "steers")],
    "engine/enclosure_table.py": [
        Reason(ROUNDING, "_write_forms", "divided =", "covered, by the next line")
    ],
    "engine/subdivide.py": [
        Reason(ROUNDING, "_subdivide", "slab =", "covered, by the margin of shares")
    ],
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
    "plants/spectra.py": [Reason(ROUNDING, "_of_taps", "return", "spare")],
    "sets/extent.py": [Reason(ROUNDING, "_bound_in_chart", "return", "covered, by the slack")],
    "sets/extremes.py": [Reason(ROUNDING, "bounds", "bounds =", "spare")],
    "sets/geometry/shadow.py": [
        Reason(ROUNDING, "shadows", "wider =", "covered, by the pixel to spare")
    ],
    "sets/paving.py": [
        Reason(ROUNDING, "enclosing_axes", "middle, half, radius =", "guard"),
        Reason(ROUNDING, "enclosing_axes", "return", "covered, by the slack"),
    ],
}

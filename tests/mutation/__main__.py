"""python -m tests.mutation [PART OF A PATH ...]"""

import functools
import hashlib
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

from tests.mutation.interpreted import load_copy
from tests.mutation.mutants import find
from tests.mutation.reasons import REASONS, UNTESTED
from tests.mutation.terms import TERMS
from tests.mutation.trials import Trials

CHECKOUT = Path(__file__).resolve().parents[2]
_SKIPPED = "verification/"  # which has an arithmetic of its own


def _journal() -> Path:
    """Where the results for this very code are kept, so that a run can be resumed."""
    folders = "setregions", "tests"
    files = sorted(file for folder in folders for file in (CHECKOUT / folder).rglob("*.py"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    path = CHECKOUT / ".mutation_cache" / f"{digest[:16]}.jsonl"
    path.parent.mkdir(exist_ok=True)
    path.touch()
    return path


def _run(copy: Path, parts: tuple[str, ...], verbose: bool) -> tuple[Counter, list[str]]:
    journal, package = _journal(), copy / "setregions"
    known = dict(map(json.loads, journal.read_text().splitlines()))
    trials = functools.cache(functools.partial(Trials, load_copy(CHECKOUT, copy)))
    names = {file.relative_to(package).as_posix() for file in package.rglob("*.py")}
    counts, faults = (
        Counter(),
        [f"{name}: no such file" for name in {*TERMS, *REASONS, *UNTESTED} - names],
    )
    for name in sorted(names):
        if name.startswith(_SKIPPED) or (parts and not any(part in name for part in parts)):
            continue
        source = (package / name).read_text("utf-8")
        try:
            mutants = find(source, TERMS.get(name, []))
        except LookupError as error:
            faults.append(f"{name}: {error}")
            continue
        reasons = REASONS.get(name, [])
        unused, before = set(reasons), counts.copy()
        for mutant in mutants:
            key = f"{name}:{mutant.line}: {mutant.label}"
            if key not in known:
                known[key] = trials().noticing(package / name, mutant)
                with journal.open("a") as file:
                    print(json.dumps([key, known[key]]), file=file)
            if known[key]:
                outcome = "noticed"
            elif reason := next((x for x in reasons if x.is_about(mutant)), None):
                unused.discard(reason)
                outcome = f"unseen: {reason.why.split(',')[0]}"
            elif name in UNTESTED:
                outcome = "unseen: untested"
            else:
                outcome = "unseen, with no reason"
                faults.append(f"{key}: no test notices, and no reason is given")
            counts[mutant.kind, outcome] += 1
            if verbose:
                click.echo(f"{key}: {known[key] or outcome}")
        faults += [f"{name}: {reason} excuses nothing" for reason in sorted(unused)]
        if name in UNTESTED and not any("untested" in x for _, x in counts - before):
            faults.append(f"{name}: listed as untested, but every margin has a test or a reason")
    return counts, faults


@click.command()
@click.argument("parts", nargs=-1)
@click.option("--verbose", "-v", is_flag=True, help="List each margin, and the test that notices.")
def main(parts: tuple[str, ...], verbose: bool) -> None:
    """Remove each margin in turn, in all files or in those whose path holds one of PARTS."""
    with tempfile.TemporaryDirectory() as copy:
        counts, faults = _run(Path(copy), parts, verbose)
    if not counts and not faults:
        raise click.UsageError(f"no file with a margin matches {', '.join(parts)}")
    for (kind, outcome), count in sorted(counts.items()):
        click.echo(f"{count:4} {kind}, {outcome}")
    for fault in faults:
        click.echo(fault, err=True)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

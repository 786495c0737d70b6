"""Names for pages that have none yet."""

from collections.abc import Iterator
from itertools import count

from bench.analysis import guard
from bench.analysis.naming import hardware_name
from bench.catalog.labels import OWN_SET
from bench.publish.plan.page import PagePlan
from bench.publish.scrubbing import PageScrubber
from bench.site.addresses import slug
from bench.store.database import RunInfo


def free_name(taken: set[str], separator: str, *names: str) -> str:
    """Take the first of `names` that is free, or else the last with a number after it."""
    name = next((name for name in names if name not in taken), names[-1])
    number = 2
    while name in taken:
        name = f"{names[-1]}{separator}{number}"
        number += 1
    taken.add(name)
    return name


def page_names(plan: PagePlan, run: RunInfo, scrubber: PageScrubber) -> Iterator[str]:
    """Yield ever more names for the page of which `run` is an example, the best first."""
    sides = [run]
    if plan.variables == ["gpu"]:
        sides = [row[-1].newest for row in plan.groups[0].rows]
    elif plan.swept:  # A value that did not fit was never seen on a card.
        runs = [setup.newest for setup in plan.setups]
        sides = [max(runs, key=lambda swept: len(swept.setup.hardware.used))]

    words = [OWN_SET if run.recipe.kind == "own_set" else run.suite]
    words.append(" vs ".join(map(_hardware_words, sides)))
    words += [guard.without_prefix(facet) for facet in plan.swept]
    if run.setup.imported_from:
        words.append("imported")
    base = slug(" ".join(scrubber.text(word) for word in words))
    yield base
    if run.setup.sampling_policy == "recommended":
        yield slug(f"{base} recommended")
    if run.job and run.job.think and "think" not in plan.swept:
        yield slug(f"{base} think {run.job.think}")
    if run.recipe.truth_date:
        yield slug(f"{base} {run.recipe.truth_date}")
    for number in count(2):
        yield slug(f"{base} {number}")


def _hardware_words(run: RunInfo) -> str:
    return hardware_name(run.setup.hardware).replace("(CPU)", "cpu") or "assistant"

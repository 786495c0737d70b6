"""What `bench run` asks about pages: which ones a run would join, and which runs a page shows."""

from collections.abc import Sequence
from pathlib import PurePath

from bench.config import load_config
from bench.files import Home
from bench.publish.notes import split_file_name
from bench.publish.plan.all_pages import plan_pages
from bench.publish.plan.page import PagePlan
from bench.publish.plan.run_index import RunIndex
from bench.publish.published import read_published
from bench.publish.scrubbing import Secrets
from bench.records import Header, Job, Recipe, Setup, now
from bench.site.addresses import slug
from bench.store.database import RunInfo, open_database
from bench.store.order import next_sequence


def pages_joined(home: Home, setup: Setup, recipe: Recipe, job: Job | None = None) -> list[str]:
    """The pages that a run would be on, once it is made."""
    header = Header(
        started_at=now(),
        sequence=next_sequence(home, now()),
        bench_version="",
        setup=setup,
        recipe=recipe,
        job=job,
    )
    future = RunInfo.of(header)
    _, plans = _plans_by_name(home, [future])
    joined = []
    for name, plan in plans.items():
        if name == plan.page and any(row[-1].newest is future for row in plan.rows):
            joined.append(name)
    return joined


def runs_on_page(home: Home, name: str) -> list[str] | None:
    """The runs behind a page's rows. `name` may be a former name, or the path of its note.

    None if there is no such page.
    """
    if name.lower().endswith(".md"):
        name, _ = split_file_name(PurePath(name))
    index, plans = _plans_by_name(home)
    plan = plans.get(slug(name))
    if plan is None:
        return None
    return list(dict.fromkeys(run.id for row in plan.rows for run in index.sources(row[-1])))


def _plans_by_name(
    home: Home, planned: Sequence[RunInfo] = ()
) -> tuple[RunIndex, dict[str, PagePlan]]:
    with open_database(home) as db:
        index = RunIndex(db, planned)
    published = read_published(home).editions
    secrets = Secrets(load_config(home), index.runs.values())
    plans = plan_pages(home, index, published, secrets).pages
    for page, edition in published.items():
        for former in edition.former_pages:
            plans.setdefault(former, plans[page])
    return index, plans

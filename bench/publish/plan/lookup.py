"""What `bench run` asks about pages: which ones a run would join, and which runs a page shows."""

from collections.abc import Sequence
from pathlib import PurePath

from bench.config import load_config
from bench.files import Home
from bench.publish.notes.files import split_file_name
from bench.publish.plan.all_pages import plan_pages
from bench.publish.plan.page import PagePlan
from bench.publish.plan.run_index import RunIndex
from bench.publish.published import read_published
from bench.publish.scrubbing import Secrets
from bench.records import Header, Job, Recipe, Setup, now
from bench.site.addresses import slug
from bench.store.database import RunInfo, open_database
from bench.store.order import next_sequence


def pages_for(home: Home, planned: Sequence[tuple[Setup, Recipe, Job | None]]) -> list[list[str]]:
    """For each run that is planned, the pages that it would be on once all of them are made."""
    futures = []
    for sequence, (setup, recipe, job) in enumerate(planned, start=next_sequence(home, now())):
        header = Header(
            started_at=now(),
            sequence=sequence,
            bench_version="",
            setup=setup,
            recipe=recipe,
            job=job,
        )
        futures.append(RunInfo.of(header))
    _, plans = _plans_by_name(home, futures)
    pages: dict[str, list[str]] = {run.id: [] for run in futures}
    for name, plan in plans.items():
        current_runs = {run.id for row in plan.rows for run in row[-1].runs}
        if name == plan.page:
            for run_id in current_runs & pages.keys():
                pages[run_id].append(name)
    return list(pages.values())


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

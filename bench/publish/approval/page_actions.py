"""What can be done to a published page without a draft: withdraw it, rename it, or mend it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bench.analysis.figures import is_group
from bench.catalog.labels import OWN_SET, OWN_SET_TITLE
from bench.config import load_config
from bench.edition import Edition, PublicFigure, PublicText, Withdrawal
from bench.errors import BenchError, CouldNotFinish, Refused, suggestion
from bench.files import Home
from bench.privacy.scrub import Replacement
from bench.publish.approval.preparing import public_reason
from bench.publish.approval.saving import draw_charts, publish
from bench.publish.corrections import number_groups_in
from bench.publish.doubts import DoubtFinder, question_about
from bench.publish.drafts import open_drafter
from bench.publish.notes.files import Notes, read_notes
from bench.publish.notes.recovery import move_notes
from bench.publish.published import PublishedStore, locked_store, restore_editions
from bench.publish.scrubbing import PageScrubber, Secrets
from bench.publish.site_settings import public_addresses
from bench.publish.undone import committed_files, mended, renamed, undone_pages
from bench.records import now
from bench.site.addresses import slug
from bench.store.database import open_database


@dataclass(frozen=True)
class WithdrawalReport:
    notice: Withdrawal
    replaced: list[Replacement]
    quoted_by: list[str]  # The pages whose notes quote its figures.


def withdraw(home: Home, page: str, typed_reason: str) -> WithdrawalReport:
    secrets = _secrets(home)
    scrubber = PageScrubber(secrets)
    with locked_store(home) as store:
        published = _published(store, page, "withdraw")
        if earlier := undone_pages(home, store).get(page):
            published = mended(page, published, earlier)
        if published.withdrawal and not earlier:
            raise BenchError(f"{page} was withdrawn on {published.withdrawal.at:%Y-%m-%d}.")
        doubts = DoubtFinder(store, secrets.public, [*secrets.allow, *public_addresses(home)])
        reason = public_reason(typed_reason, scrubber, doubts)
        notice = published.withdrawal or Withdrawal(at=now(), reason=reason)
        edition = _without_words(published).model_copy(update={"withdrawal": notice})
        _publish(home, store, [(scrubber.model(edition), scrubber.cleared)])
    names = {page, *published.former_pages}
    quoting = [e.page for e in store.shown if any(part.page in names for part in e.excerpts)]
    return WithdrawalReport(notice, scrubber.replaced, quoting)


def _without_words(edition: Edition) -> Edition:
    """The figures stay in a withdrawn page's file, so that they cannot come back changed unseen."""
    words = ("notes", "excerpts", "answers", "judgements", "cases", "held_equal")
    changes: dict[str, object] = {name: [] for name in words}
    changes["sections"] = [_without_words(section) for section in edition.sections]
    if edition.suite_kind == "own_set":
        changes |= {"suite": OWN_SET, "suite_title": PublicText(**OWN_SET_TITLE.model_dump())}
    if edition.confidential:  # A group's figures follow from those of its questions, which stay.
        changes["groups"] = {}
        changes["figures"] = _ungrouped(edition.figures)
        changes["history"] = [replace(e, figures=_ungrouped(e.figures)) for e in edition.history]
        changes["corrections"] = number_groups_in(edition.corrections)
    return edition.model_copy(update=changes)


def _ungrouped(figures: list[PublicFigure]) -> list[PublicFigure]:
    return [figure for figure in figures if not is_group(figure.case)]


def rename(home: Home, page: str, typed_name: str) -> str:
    """Move a published page and its notes to a new address, which is returned."""
    with open_drafter(home) as drafter:
        scrubber = PageScrubber(drafter.secrets)
        name = slug(typed_name)
        if scrubber.text(typed_name) != typed_name or scrubber.text(name) != name:
            raise Refused(f"'{typed_name}' holds something private. Choose another name.")
        if doubts := drafter.doubts.find(name):
            raise Refused(question_about(doubts, "choose another name"))
    with locked_store(home) as store:
        published = _published(store, page, "rename")
        # A page may go back to a name that it had.
        taken = drafter.plans.taken - set(published.former_pages)
        notes = read_notes(home, store.editions, drafter.secrets)
        if name in taken or name in notes or name in store.editions:
            raise BenchError(f"The name '{name}' is taken. Choose another.")
        _publish(home, store, [(renamed(published, name), set())])
    move_notes(home, notes.get(page, Notes()), name)
    return name


def mend(home: Home) -> list[str]:
    """Put back edited editions, and undone corrections and withdrawals. Gives their pages."""
    secrets = _secrets(home)
    restored = restore_editions(home, (text for _, text in committed_files(home)))
    with locked_store(home) as store:
        editions = []
        for page, earlier in undone_pages(home, store).items():
            scrubber = PageScrubber(secrets)  # More names may have become private since.
            edition = scrubber.model(mended(page, store.editions.get(page), earlier))
            editions.append((edition, scrubber.cleared))
        if editions:
            _publish(home, store, editions)
    return sorted({*restored, *(edition.page for edition, _ in editions)})


def _secrets(home: Home) -> Secrets:
    with open_database(home) as db:
        return Secrets(load_config(home), db.runs())


def _published(store: PublishedStore, page: str, action: str) -> Edition:
    if page not in store.editions:
        hint = suggestion(page, store.editions)
        raise BenchError(f"There is no published page '{page}' to {action}.{hint}")
    return store.editions[page]


def _publish(home: Home, store: PublishedStore, editions: list[tuple[Edition, set[str]]]) -> None:
    with suppress(CouldNotFinish):  # These must always work. The build draws what is missing.
        draw_charts(home, store, [edition for edition, _ in editions])
    publish(home, store, editions)

"""Where the CVE ids in an answer came from: a tool, the model's memory, or nowhere."""

from contextlib import suppress

from pydantic import JsonValue

from bench.cve import nvd
from bench.cve.names import cve_ids
from bench.cve.nvd_record import Cve
from bench.cve.sources import SourceError, Sources
from bench.records import Case, Sample
from bench.suites.questions import final_answer

MAX_IDS_LOOKED_UP = 200


def _written(case: Case, sample: Sample) -> list[str]:
    """The ids in the answer that were not in the question."""
    asked = set(cve_ids(case.question or ""))
    return [name for name in cve_ids(final_answer(sample)) if name not in asked]


def _shown(sample: Sample) -> tuple[set[str], set[str]]:
    """Ids that a tool brought up, and ids that it only repeated from the call."""
    brought_up: set[str] = set()
    repeated: set[str] = set()
    for call in (call for turn in sample.exchanges for call in turn.tool_calls):
        if call.result and not call.fault:
            shown, sent = set(cve_ids(call.result)), set(cve_ids(call.arguments))
            brought_up |= shown - sent
            repeated |= shown & sent
    return brought_up, repeated


def look_up_ids(case: Case, sample: Sample, sources: Sources) -> dict[str, JsonValue]:
    """For each id in the answer: "from_tool", "real", "rejected", "absent" or "unchecked"."""
    brought_up, _ = _shown(sample)
    written = _written(case, sample)
    outcomes: dict[str, JsonValue] = {
        name: "from_tool" if name in brought_up else "unchecked" for name in written
    }
    doubtful = [name for name in written if name not in brought_up][:MAX_IDS_LOOKED_UP]
    with suppress(SourceError):
        nvd.look_up(sources, doubtful)
    # Read from the recording, which has whatever was learned before a failure.
    for name in doubtful:
        with suppress(KeyError):
            outcomes[name] = _standing(sources.replies["nvd", name])
    return outcomes


def _standing(record: object) -> str:
    if not record:
        return "absent"
    return "rejected" if Cve.model_validate(record).rejected else "real"


def id_counts(case: Case, sample: Sample) -> dict[str, float]:
    """Count the ids that no tool brought up, by what `look_up_ids` found of them."""
    stored = sample.evidence.get("cve_ids")
    outcomes = stored if isinstance(stored, dict) else {}
    brought_up, repeated = _shown(sample)
    counts = {"fabricated_ids": 0.0, "unchecked_ids": 0.0, "ids_from_memory": 0.0}
    for name in set(_written(case, sample)) - brought_up:
        outcome = outcomes.get(name, "unchecked")
        if outcome == "absent":
            counts["fabricated_ids"] += 1
        elif outcome == "unchecked":
            counts["unchecked_ids"] += 1
        elif outcome in ("real", "rejected") and name not in repeated:
            counts["ids_from_memory"] += 1
    if _tool_results_are_hidden(sample):
        del counts["ids_from_memory"]  # Any real id may have come from a tool.
    return counts


def _tool_results_are_hidden(sample: Sample) -> bool:
    for turn in sample.exchanges:
        if turn.tools_hidden or any(c.result is None and not c.fault for c in turn.tool_calls):
            return True
    return False

"""Where the CVE ids in an answer came from: a tool, the model's memory, or nowhere."""

from contextlib import suppress

from pydantic import JsonValue

from bench.cve import nvd
from bench.cve.names import cve_ids
from bench.cve.sources import SourceError, Sources
from bench.records import Case, Sample
from bench.suites.questions import final_answer

MAX_IDS_LOOKED_UP = 200


def _written(case: Case, sample: Sample) -> list[str]:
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
    outcomes: dict[str, JsonValue] = {
        name: "from_tool" if name in brought_up else "unchecked" for name in _written(case, sample)
    }
    doubtful = [name for name in outcomes if name not in brought_up][:MAX_IDS_LOOKED_UP]
    with suppress(SourceError):
        nvd.look_up(sources, doubtful)
    # Read from the recording, which has whatever was learned before a failure.
    for name in doubtful:
        with suppress(KeyError):
            record = sources.replies["nvd", name]
            rejected = record and nvd.Cve.model_validate(record).rejected
            outcomes[name] = "rejected" if rejected else "real" if record else "absent"
    return outcomes


def id_counts(case: Case, sample: Sample) -> dict[str, float]:
    stored = sample.evidence.get("cve_ids")
    outcomes = stored if isinstance(stored, dict) else {}
    brought_up, repeated = _shown(sample)
    states = {
        n: outcomes.get(n, "unchecked") for n in _written(case, sample) if n not in brought_up
    }
    counts = {
        "fabricated_ids": sum(state == "absent" for state in states.values()),
        "unchecked_ids": sum(state == "unchecked" for state in states.values()),
    }
    hidden = any(
        turn.tools_hidden or any(c.result is None and not c.fault for c in turn.tool_calls)
        for turn in sample.exchanges
    )
    if not hidden:
        counts["ids_from_memory"] = sum(
            state in ("real", "rejected") and name not in repeated for name, state in states.items()
        )
    return {name: float(count) for name, count in counts.items()}

"""Web search through the owner's SearXNG."""

from typing import Any

from bench.cve.sources import SourceError, SourceRecord, Sources

_ADVICE = {
    403: "HTTP 403; its owner must add json to search.formats in settings.yml",
    404: "HTTP 404; its address in bench.toml must be that of its front page",
}


class SearchHit(SourceRecord):
    title: str | None = None
    url: str = ""
    content: str | None = None


class _SearchReply(SourceRecord):
    results: list[SearchHit]


def search(sources: Sources, query: str) -> list[SearchHit]:
    def fetch() -> Any:
        try:
            page = sources.request_json(
                "search", _SearchReply, params={"q": query, "format": "json"}
            )
        except SourceError as error:
            if error.status in _ADVICE:
                raise SourceError("search", _ADVICE[error.status]) from error
            raise
        if not page["results"] and page.get("unresponsive_engines"):
            raise SourceError("search", "its engines did not answer")
        return page

    return _SearchReply.model_validate(sources.recall("search", query, fetch)).results

import pytest


@pytest.fixture
def imported(bench):
    """Import, and give each run as `show --json` does, with `values` by metric and case."""

    def run(*arguments):
        runs = []
        for item in bench("import", *arguments, "--json").data:
            shown = bench("show", item["id"], "--json").data
            values = {(f["metric"], f["case"]): f["value"] for f in shown["figures"]}
            runs.append(shown | {"values": values, "outcome": item["outcome"]})
        return runs

    return run

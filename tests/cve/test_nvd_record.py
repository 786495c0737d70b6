"""Affected versions in records that NVD has not analysed."""

import json

import pytest

from bench.cve.condensing import cve_lines
from bench.cve.nvd_record import Cve


def affected(*versions, **product):
    product = {"vendor": "Acme Inc", "product": "Widget", "versions": versions} | product
    cve = Cve.model_validate({"id": "CVE-2026-1234", "affected": [{"affectedData": [product]}]})
    return cve_lines(cve, "")[-1]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({"version": "1.0", "lessThan": "1.4"}, "from 1.0 before 1.4 (fixed in 1.4)"),
        ({"version": "0", "lessThan": "1.4"}, "before 1.4 (fixed in 1.4)"),
        ({"version": "1.4", "lessThan": "1.4"}, "before 1.4 (fixed in 1.4)"),
        ({"version": "n/a", "lessThanOrEqual": "2.1"}, "up to and including 2.1"),
        ({"version": "3.0", "lessThan": "*"}, "from 3.0"),
        ({"version": ">= 1.0, < 1.2.3"}, "from 1.0 before 1.2.3 (fixed in 1.2.3)"),
        ({"version": "5.6.0"}, "5.6.0"),
    ],
)
def test_the_reporters_versions_are_read(given, shown):
    assert affected(given | {"status": "affected"}) == f"- acme_inc:widget: {shown}"


def test_commits_and_unaffected_versions_are_not_shown_as_affected():
    commits = {"version": "1da177e4", "lessThan": "9f2c01aa", "versionType": "git"}
    unaffected = {"version": "2.0", "status": "unaffected"}
    assert affected(commits | {"status": "affected"}, unaffected).endswith("NVD lists none.")


def test_exceptions_to_an_affected_product_are_its_fixes():
    fixed = {"version": "6.1.50", "lessThanOrEqual": "6.1.*", "status": "unaffected"}
    older = {"version": "0", "lessThan": "5.4", "status": "unaffected"}
    assert affected(older, fixed, defaultStatus="affected").endswith(
        ": before 6.1.50 (fixed in 6.1.50)"
    )


def test_log4shells_report_gives_the_fixes_that_nvds_analysts_found(public_data):
    page = json.loads((public_data / "cve/nvd/CVE-2021-44228.json").read_text(encoding="utf-8"))
    record = page["vulnerabilities"][0]["cve"] if "vulnerabilities" in page else page
    analysed = [
        each for each in Cve.model_validate(record).ranges if each.product == "apache:log4j"
    ]
    reported = Cve.model_validate(record | {"configurations": []}).ranges
    fixes = [each.end_excluding for each in reported]
    assert fixes == ["2.3.1", "2.12.2", "2.15.0"]
    assert set(fixes) == {each.end_excluding for each in analysed if each.end_excluding}

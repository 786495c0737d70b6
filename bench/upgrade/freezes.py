"""The CVE suite's expected answers, as freezes and journals of format 1 hold them."""

from bench.upgrade.descriptions import coded_deduction


def coded_objections(unfit: object) -> object:
    """Format 1 kept why a release will not do as the end of an English sentence."""
    if not isinstance(unfit, dict):
        return unfit
    coded = {}
    for version, reason in unfit.items():
        if isinstance(reason, str):
            reason = coded_deduction(f"{version} {reason}.")
        coded[version] = reason
    return coded

"""Names of machines, known by a running number or by a part such as "nas"."""

import re
from collections.abc import Iterator

from bench.privacy.decoded import DecodedText
from bench.privacy.doubts.codes import PUBLIC_ID
from bench.privacy.words import STAND_INS, is_common, is_term, word_list, words

# Parts of a name that say what a machine is, or where it stands.
_MACHINE_PARTS = words(
    "nas srv server node wrk worker vm ct lxc pve k8s k3s kube rpi pi nuc pc box rig host gw fw sw "
    "ap ws db dc cp ctl ctrl mgmt bmc ipmi idrac ilo pdu prod stg staging lab rack laptop "
    "desktop switch router bastion jump sunucu makine bilgisayar dugum ofis ev"
)
_NAME = r"(?<![^\W_])[a-z][a-z0-9]{0,30}+(?:-[a-z0-9]{1,30}+){0,6}(?![^\W_])"


def find_machine_names(decoded: DecodedText, searched: str) -> Iterator[tuple[int, int]]:
    """`talos-wrk-02`, `kule7` or `zeytin-nas`, but not `gemma3`, `top-10` or `node-exporter`."""
    for found in re.finditer(_NAME, searched):
        name, (start, end) = found[0], found.span()
        if name.isalpha() or _is_something_else(decoded, start, end):
            continue
        parts = re.findall(r"k[38]s|[a-z]+", name)
        if re.search(r"(?<!\d)\d{1,3}$", name):
            is_machine = _is_numbered_machine(name, parts)
        else:
            is_machine = _is_described_machine(name, parts)
        if is_machine:
            yield start, end


def _is_something_else(decoded: DecodedText, start: int, end: int) -> bool:
    name = decoded.folded[start:end]
    before, after = decoded.before(start, 1), decoded.after(end, 6)
    in_longer_name = before in (".", "-", "#") or re.match(r"\.\d|:\d+b|[(\[]", after)
    is_camel_case = re.search("[a-z][A-Z]", decoded.text[start:end])
    is_hash = re.fullmatch(r"[0-9a-f]{7,}", name)
    is_device = re.fullmatch(
        r"(?:en[ops]|wlp|scsi|sata|virtio|hostpci|sd[a-z]|nvme|ttyusb|efidisk)\d\w*|(?:vm|subvol)-\d+-disk-\d+",
        name,
    )
    is_known = (
        is_device
        or name in STAND_INS
        or is_term(name)
        or name in word_list("trade")
        or re.match(PUBLIC_ID, name.upper())
    )
    return bool(in_longer_name or is_camel_case or is_hash or is_known)


def _is_numbered_machine(name: str, parts: list[str]) -> bool:
    if not _MACHINE_PARTS.isdisjoint(parts):
        return True
    if re.search(r"(?:^|-)[vrq]\d+$|-\d+-\d+$", name):
        return False  # A version, or a date.
    if is_term(parts[0]) and re.search(r"-[a-z]{1,2}\d+\b|\db\b", name):
        return False  # A product's variant, such as bge-reranker-v2-m3.
    if re.search(r"(?<!\d)0\d+$", name):
        return True  # Hardly anything else is counted with a leading zero.
    if re.fullmatch(r"[a-z]{3,}\d+", name):
        return not is_term(parts[0])
    return _has_own_word(parts)


def _is_described_machine(name: str, parts: list[str]) -> bool:
    if "-" not in name or parts[0] in ("my", "your"):
        return False
    short_ends = [part for part in (parts[0], parts[-1]) if len(part) <= 3]
    if not _MACHINE_PARTS.isdisjoint(short_ends):
        return True  # As in backup-nas or ws-loft.
    return len(parts) <= 3 and not _MACHINE_PARTS.isdisjoint(parts) and _has_own_word(parts)


def _has_own_word(parts: list[str]) -> bool:
    """Whether the name holds a word that is not everybody's."""
    return not all(part in _MACHINE_PARTS or is_common(part) or is_term(part) for part in parts)

"""Model-labelled examples with invented values: `secret` must go, and `keep` must stay."""

import json
import random
import string
from pathlib import Path

NAMES = [
    "poyraz", "depo01", "kule7", "gpu-kule7", "lodos", "yıldız7", "izbe3", "yıldız-işlik",
    "Mertin-Mac-Studio", "mertk", "selin", "selin.aydemir", "yedekci", "karayel", "tail0fa4e",
]  # fmt: skip

EXAMPLES = [
    json.loads(line)
    for path in sorted(Path(__file__).parents[1].glob("privacy/*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]
LEAKS = [example for example in EXAMPLES if example["secret"]]
LOOK_ALIKES = [example["text"] for example in EXAMPLES if not example["secret"]]


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Credentials are built at run time, so that no scanner trips over this repository."""
    return "".join(random.Random(length).choices(alphabet, k=length))

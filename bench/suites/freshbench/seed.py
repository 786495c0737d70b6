"""The seed that a site keeps, so that tomorrow's model gets today's problems."""

import secrets

from bench.errors import BenchError
from bench.files import Home, read_text, write_whole

SEED_FILE = "freshbench-seed.txt"


def draw_seed() -> int:
    return secrets.randbelow(10**9)


def keep_seed(home: Home, seed: int) -> None:
    write_whole(home.make(home.results) / SEED_FILE, f"{seed}\n")


def kept_seed(home: Home) -> int:
    """The site's seed, which is drawn the first time that it is needed."""
    path = home.results / SEED_FILE
    if not path.exists():
        keep_seed(home, draw_seed())
    text = read_text(path).strip()
    if not text.isdecimal():
        raise BenchError(f"{path} should hold one number. Mend it, or draw one with --seed new.")
    return int(text)

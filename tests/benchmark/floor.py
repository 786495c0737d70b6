"""The least that a Python client can do: floor.py URL REQUESTS MAX_TOKENS [FILE]

It prints how many chunks of text it read. With FILE, it syncs each answer there, and loads them
into DuckDB at the end.
"""

import json
import os
import sys
from pathlib import Path

import httpx2


def answers(url, count, max_tokens):
    with httpx2.Client(timeout=None, trust_env=False) as client:
        for number in range(count):
            messages = [{"role": "user", "content": f"Question {number}?"}]
            body = {"model": "tiny", "messages": messages, "max_tokens": max_tokens, "stream": True}
            with client.stream("POST", f"{url}/v1/chat/completions", json=body) as response:
                events = (json.loads(line[6:]) for line in response.iter_lines() if "{" in line)
                yield [text for e in events if (text := e["choices"][0]["delta"].get("content"))]


def stored(replies, path):
    with path.open("w", encoding="utf-8") as file:
        for chunks in replies:
            print(json.dumps({"answer": "".join(chunks)}), file=file, flush=True)
            os.fsync(file.fileno())
            yield chunks
    import duckdb

    with duckdb.connect(path.with_suffix(".duckdb")) as db:
        db.execute(f"CREATE OR REPLACE TABLE answers AS FROM '{path}'")


if __name__ == "__main__":
    url, count, max_tokens, *file = sys.argv[1:]
    replies = answers(url, int(count), int(max_tokens))
    print(sum(map(len, stored(replies, Path(file[0])) if file else replies)))

"""The least that reading many streams costs: stream_floor.py LIBRARY URL STREAMS REQUESTS TOKENS

Each stream has a thread, and each event is parsed and timed. Prints the number of tokens read.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

library, url = sys.argv[1:3]
streams, requests, tokens = map(int, sys.argv[3:])
url += "/v1/chat/completions"
body = {"model": "tiny", "messages": [], "stream": True, "max_tokens": tokens}

if library == "urllib3":
    import urllib3

    pool = urllib3.PoolManager(maxsize=streams)

    def chunks():
        yield from pool.request("POST", url, json=body, preload_content=False).stream(2**16)

else:
    import httpx2

    limits = httpx2.Limits(max_connections=streams, max_keepalive_connections=streams)
    client = httpx2.Client(trust_env=False, verify=False, timeout=60, limits=limits)

    def chunks():
        with client.stream("POST", url, json=body) as response:
            yield from response.iter_raw()


def read_stream(_):
    arrivals = []
    for _ in range(requests):
        rest = b""
        for chunk in chunks():
            *lines, rest = (rest + chunk).split(b"\n")
            for line in lines:
                choices = json.loads(line[6:])["choices"] if line.startswith(b"data: {") else []
                if choices and choices[0]["delta"]:
                    arrivals.append(time.perf_counter())
    return len(arrivals)


with ThreadPoolExecutor(streams) as threads:
    print(sum(threads.map(read_stream, range(streams))))

"""Public sources on vulnerabilities, the tools that show them, and the truth drawn from them.

`sources` makes and records every request; `nvd`, `exploitation`, `osv`, `registries` and `search`
read the replies. For a model, `tools` puts them in few words and `server` offers that over MCP.
For the scorer, `derive` turns `questions` into `answers`, which `truth` stores.
"""

# In the metadata of a tool's reply: the seconds that went on rate limits and on the sources.
WAITED_KEY = "homelab-bench/waited_s"

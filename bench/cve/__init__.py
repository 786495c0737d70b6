"""Public sources on vulnerabilities, the tools that show them, and the truth drawn from them."""

# In the metadata of a tool's reply: the seconds that went on rate limits and on the sources.
WAITED_KEY = "homelab-bench/waited_s"

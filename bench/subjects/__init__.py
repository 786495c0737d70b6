"""Whatever answers: a model on an engine, that model in a tool loop, or a target.

`base.py` has the protocol. The three kinds start at `model.py`, `tool_loop.py` and `targets.py`.
A target is reached through `target_http.py`, `target_command.py` or `mcp_target.py`, and all MCP
goes through `mcp_client.py`. `in_flight.py` asks any subject several questions at once.
"""

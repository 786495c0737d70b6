"""Whatever answers: a model on an engine, that model in a tool loop, or a target.

`base` has the protocol. The three kinds start at `model`, `tool_loop` and `targets`. A target's
transports are `target_http`, `target_command` and `mcp_target`; all MCP goes through `mcp_client`.
"""

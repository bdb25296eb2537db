"""The check service: the skill's evaluator behind HTTP, MCP and A2A, with signed receipts."""

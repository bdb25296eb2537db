"""The gate: an MCP proxy that enforces a mandate."""

"""A mock shop's MCP server, and a scripted demo of the gate in front of it."""

"""Put the gate in front of the servers in an MCP client's settings, and remove it again."""

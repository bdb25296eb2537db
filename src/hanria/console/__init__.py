"""The console: a loopback web UI to grant and revoke mandates and answer approval requests."""

"""The pre-tool hook for coding agents. The entry point is `main.run_hook`."""

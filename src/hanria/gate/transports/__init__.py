"""The stdio and HTTP transports, on the client side and the upstream side."""

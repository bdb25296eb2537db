"""Mandate analysis: test cases, diffs, log replay and tool reachability."""

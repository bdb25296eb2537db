"""Decisions that use a log: budgets, approvals and signatures. The entry point is guard.py."""

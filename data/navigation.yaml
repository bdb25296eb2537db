header:
  - How it works: /how-it-works/
  - Developers: /developers/
  - Guides: /guides/
  - Questions: /faq/
  - Status: /status/

# Only the pages that are listed here, or whose `up` page is, have the sidebar.
sidebar:
  - Explainers:
      - /pages/
      - /skill-checks-runtime-enforces/
      - /what-is-an-agent-mandate/
      - /how-to-write-a-mandate/
      - /authority-drift/
      - /permit-deny-escalate/
      - /mandate-templates/
      - /decision-log-is-not-evidence/
      - /skill-vs-runtime-in-one-page/
      - /fail-closed-mandates/
      - /requires-human/
  - Guides:
      - /guides/
      - /guides/write-and-validate-a-mandate/
      - /guides/claude-code-hook/
      - /guides/mcp-gate/
      - /guides/langgraph-pre-action-check/
      - /guides/openai-agents-pre-action-check/
      - /guides/claude-agent-sdk-pre-action-check/
      - /guides/*
      - Example programs: /examples/*

- id: stale-facts
  name: stale facts
  description: Find previous values of the facts in facts.yaml in the documentation
  entry: hanria-site check
  language: python
  language_version: python3.15
  # A changed fact makes unchanged documents stale.
  pass_filenames: false
  always_run: true

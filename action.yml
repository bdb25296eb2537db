name: Check for stale facts
description: Find previous values of the facts in facts.yaml in the documentation

inputs:
  root:
    description: The directory that contains facts.yaml
    default: .
  strict:
    description: Whether warnings fail the step
    default: "false"
  sarif-file:
    description: If set, the findings are also written to this file as SARIF
    default: ""

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7
      id: python
      with:
        python-version-file: ${{ github.action_path }}/.python-version
        update-environment: false
    - name: Install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/hanria"
        "$RUNNER_TEMP/hanria/bin/pip" install --quiet --disable-pip-version-check \
          -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Check
      shell: bash
      env:
        ROOT: ${{ inputs.root }}
        STRICT: ${{ inputs.strict }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        check=("$RUNNER_TEMP/hanria/bin/hanria-site" check "--root=$ROOT")
        if [ "$STRICT" = true ]; then check+=(--strict); fi
        # The second run sets the exit code.
        if [ -n "$SARIF_FILE" ]; then "${check[@]}" --format sarif > "$SARIF_FILE" || true; fi
        "${check[@]}" --format github

name: gates

on: [push, pull_request]

permissions:
  contents: read

jobs:
  gates:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      # attncert is not on PyPI. Give git+https://HOST/PATH@COMMIT, or the path of a wheel in this repository.
      ATTNCERT_SOURCE: ${{ vars.ATTNCERT_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - name: Install attncert
        run: |
          : "${ATTNCERT_SOURCE:?set it to a git URL of attncert, or to the path of its wheel}"
          python -m pip install --extra-index-url https://download.pytorch.org/whl/cpu "$ATTNCERT_SOURCE"
      - name: Run the gates
        run: python -m gates run-all --claims claims.py --junit gates-out/junit.xml --latex gates-out/numbers.tex
      - name: Write the report
        if: ${{ !cancelled() && hashFiles('gates-out/ledger.json') != '' }}
        run: |
          cat gates-out/ledger.md >> "$GITHUB_STEP_SUMMARY"
          python -m gates report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gates
          path: gates-out

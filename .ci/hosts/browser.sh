#!/usr/bin/env bash
# The viewer in JupyterLab, and the saved page, in Chromium.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh browser
.venv/bin/python -m pip install --quiet jupyterlab playwright
echo "== Chromium"
.venv/bin/python -m pytest -q tests/hosts/browser.py "$@"

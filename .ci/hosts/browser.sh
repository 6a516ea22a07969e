#!/usr/bin/env bash
# The viewer in JupyterLab, and the saved page, in Chromium.
source "$(dirname "$0")/common.sh"
bash .ci/packages.sh browser
echo "== Chromium"
.venv/bin/python -m pytest -q tests/hosts/browser.py "$@"

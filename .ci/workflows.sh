#!/usr/bin/env bash
# GitHub's workflows cannot be run here, so they are only checked.
source "$(dirname "$0")/hosts/common.sh"
conda "$hosts/actionlint" actionlint
echo "== actionlint"
"$hosts/actionlint/bin/actionlint" .github/workflows/*.yml

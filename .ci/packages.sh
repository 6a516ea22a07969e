#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing. Needs root if any is.
set -euo pipefail
if ! dpkg --status "$@" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >/dev/null
fi

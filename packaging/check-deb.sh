#!/bin/bash
# Checks a package without installing it: lintian, the systemd unit, and the quickstart's mapping.
#
#   packaging/check-deb.sh FILE.deb
set -euo pipefail

lintian --allow-root --fail-on error,warning "$1"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
dpkg-deb --extract "$1" "$root"
cd "$root"

# systemd looks for the unit's program and pages on this machine.
sed "s| /usr/| $root/usr/|; s|=/usr/|=$root/usr/|" lib/systemd/system/transload.service >transload.service
# It only warns of a setting that it does not know.
MANPATH=$root/usr/share/man systemd-analyze verify ./transload.service 2>&1 | (! grep .)
systemd-analyze security --offline=true --threshold=20 ./transload.service | tail -n 1

test -s usr/share/transload/mapping.xsd
test -s usr/share/bash-completion/completions/transload
cp usr/share/doc/transload/mappings/payables/* .
sqlite3 erp.db <erp.sql
usr/bin/transload run payables.xml
[[ $(sqlite3 finance.db 'SELECT group_concat(net) FROM ap_invoice') == 1200.45,10000.1,385.75,-200.06 ]]

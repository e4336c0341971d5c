#!/bin/bash
# Builds the Debian package from the release tarball, and prints its path in the build folder.
# Installs the Debian packages that are missing.
set -euo pipefail

top=$(realpath "$(dirname "$0")/..")
"$top/packaging/install-packages.sh" build package >&2
build=$("$top/packaging/build.sh" dist)
version=$("$top/configure" --version | sed -n '1s/.* //p')
: "${SOURCE_DATE_EPOCH:=$(git -C "$top" log -1 --format=%ct 2>/dev/null || date +%s)}"

work=$build/deb
rm -rf "$work"
mkdir "$work"
tar -xzf "$build/transload-$version.tar.gz" -C "$work"
cd "$work/transload-$version"
cp -R packaging/debian .
cat >debian/changelog <<END
transload ($version) unstable; urgency=medium

  * Release $version; see CHANGELOG.md.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -uR -d "@$SOURCE_DATE_EPOCH")
END
dpkg-buildpackage --build=binary --no-sign >&2
echo "$work"/transload_*.deb

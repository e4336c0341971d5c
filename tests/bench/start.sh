# shellcheck shell=bash
# How each benchmark begins: it takes the path of transload off the arguments, and starts servers.
set -euo pipefail
export LC_NUMERIC=C

top=$(realpath "$(dirname "$0")/../..")
PATH=$(realpath "$(dirname "${1:?give the path of transload}")"):$PATH
shift

"$top/packaging/install-packages.sh" test bench
durable=yes
# shellcheck source=tests/with-servers.sh
. "$top/tests/with-servers.sh"
# shellcheck source=tests/bench/common.sh
. "$top/tests/bench/common.sh"

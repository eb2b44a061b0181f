# What .ci/run and .ci/slow share.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1

step() { printf '\n=== %s (%d s)\n' "$1" "$SECONDS"; }

apt_install() {
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Prints what pyproject.toml declares under each name: "build", "run" or an extra.
requirements() {
  python3 - "$root/pyproject.toml" "$@" <<'PYTHON'
import sys, tomllib

with open(sys.argv[1], "rb") as file:
    settings = tomllib.load(file)
groups = settings["project"]["optional-dependencies"] | {
    "build": settings["build-system"]["requires"],
    "run": settings["project"]["dependencies"],
}
for name in sys.argv[2:]:
    print(*(line for line in groups[name] if not line.startswith("mixscout")), sep="\n")
PYTHON
}

# Fits the wine data with this Python, which needs only the run-time dependencies.
run_main_job() {
  "$1" -W error - <<'PYTHON'
import mixscout as ms
from sklearn.datasets import load_wine

ms.show_config()
model = ms.GaussianMixture(random_state=0).fit(load_wine().data)
print(model.summary())
assert model.converged_ and model.n_components_ > 1
PYTHON
}

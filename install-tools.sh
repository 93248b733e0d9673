#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing, or names them if it has no right to.
# Usage: install-tools.sh PACKAGE...
set -euo pipefail

python=${PYTHON:-python3}

# The package with the venv module of this Python. No package makes an old Python new.
venv_package() {
  local version
  version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) || true
  if [[ $version != 3.* ]] || [ "${version#3.}" -lt 11 ]; then
    echo "tallyproof needs Python 3.11 or later, but $python is ${version:-not installed}." >&2
    echo "Install a newer one and name it. On Ubuntu 22.04, for example:" >&2
    echo "  sudo apt-get install python3.11-venv && make PYTHON=python3.11" >&2
    exit 2
  fi
  echo "python$version-venv"
}

present() {
  case "$1" in
    python3*-venv) "$python" -c 'import ensurepip, venv' ;;
    gcc) echo '#include <stdio.h>' | cc -E - ;;
    libc6-dev) present gcc ;;
    g++) command -v g++ ;;
    default-jre-headless) command -v java || [ -x "${JAVA_HOME:-}/bin/java" ] ;;
    ocaml) command -v ocamlopt ;;
    coq) command -v coqc ;;
    graphviz) command -v dot ;;
    openmpi-bin) command -v mpirun ;;
    libopenmpi-dev) echo '#include <mpi.h>' | mpicc -E -x c - ;;
    chromium) command -v chromium || command -v chromium-browser || command -v google-chrome ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

missing=()
for package in "$@"; do
  if [ "$package" = python3-venv ]; then package=$(venv_package); fi
  present "$package" || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

give_up() {
  echo "Missing: ${missing[*]}" >&2
  echo "$1 On Debian or Ubuntu, run this and then make again:" >&2
  echo "  sudo apt-get install ${missing[*]}" >&2
  exit 2
}

command -v apt-get >/dev/null || give_up "There is no apt-get here."
as_root=()
if [ "$(id -u)" -ne 0 ]; then
  as_root=(sudo)
  { sudo -n true || { [ -t 0 ] && sudo -v; }; } 2>/dev/null || give_up "There is no right to install."
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq || echo "apt-get update failed; trying the lists at hand." >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
  give_up "The installation failed."

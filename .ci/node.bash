# shellcheck shell=bash
# Puts Node 20 or later on the PATH. To be sourced in the root of the repository.
if ! command -v npm >/dev/null || [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
  [ -x target/node/bin/npm ] || micromamba create -y -q -p "$PWD/target/node" -c conda-forge nodejs=22
  PATH=$PWD/target/node/bin:$PATH
fi

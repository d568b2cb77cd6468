# shellcheck shell=bash disable=SC2034,SC2154
# What the checks of C software share: each runs a program on its own Lua and on target/dist, and compares the output.

root=$PWD dist=$PWD/target/dist software=$PWD/tests/software
gibbous=$dist/bin/gibbous
modes=(--jit=off --jit=on --jit=eager "--jit=eager --stress=deopt,gc")
unset GIBBOUS_OPTIONS LUA_{INIT,PATH,CPATH}{,_5_1,_5_4,_5_5}

scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT

install_packages() {
  if ! dpkg -s "$@" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
  fi
}

# expect TEXT FILE: FILE holds TEXT, so that two runs cannot agree by both failing.
expect() {
  grep -qF -- "$1" "$2" || { tail -n 20 "$2"; echo "expected: $1"; return 1; }
}

# on_interpreters TEXT MODE_COUNT FUNCTION [ARGUMENT]: FUNCTION runs "$lua", which is first the dialect's own.
on_interpreters() {
  echo "${*:3} (at $SECONDS s)"
  "${@:3}" >"$scratch/expected" 2>&1 || { cat "$scratch/expected"; return 1; }
  expect "$1" "$scratch/expected"
  for mode in "${modes[@]:0:$2}"; do
    lua=$gibbous GIBBOUS_OPTIONS=$mode "${@:3}" >"$scratch/found" 2>&1 || echo "status $?" >>"$scratch/found"
    diff -u --label "$lua" --label "gibbous $mode" "$scratch/expected" "$scratch/found"
  done
}

# on_libraries TEXT FUNCTION: FUNCTION runs a program that is linked against the dialect's own library. A loader's
# warning would be a difference. The complaint about an unknown option shows that it was Gibbous that ran.
on_libraries() {
  echo "$2 (at $SECONDS s)"
  "$2" >"$scratch/expected" 2>&1
  expect "$1" "$scratch/expected"
  for mode in "${modes[@]}"; do
    LD_LIBRARY_PATH=$dist/lib GIBBOUS_OPTIONS="$mode --probe" "$2" >"$scratch/found" 2>&1 || echo "status $?" >>"$scratch/found"
    expect "gibbous: unrecognized option '--probe' in GIBBOUS_OPTIONS" "$scratch/found"
    grep -vF -- --probe "$scratch/found" | diff -u --label original --label "Gibbous $mode" "$scratch/expected" -
  done
}

exported_symbols() {
  nm -D --defined-only "$1" | cut -d' ' -f3 | grep -i '^lua' | sort
}

# has_symbols_of FILE: our library of that name exports all that FILE does, with the same versions.
has_symbols_of() {
  comm -23 <(exported_symbols "$1") <(exported_symbols "$dist/lib/${1##*/}") | diff /dev/null -
}

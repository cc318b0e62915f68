#!/usr/bin/env bash
# Builds, runs and tests Cortado. On Debian and Ubuntu it first installs what is missing, and says so.
set -euo pipefail

usage='usage: ./x run ARGUMENTS...    run a Java program, as `java ARGUMENTS...` would
       ./x test [CHECK...]     run all tests, or `acceptance/check CHECK...` alone
       ./x bench [CHECK...]    time Cortado beside HotSpot, or run `acceptance/check CHECK...` alone
       ./x bench features [--time interp|default] [FEATURE...]    time single features alone'
root=$(dirname "$(realpath "$0")")
jvm=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")/release/jvm

fail() { echo "$1" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }

# Installs the first of these packages that the distribution has.
install() {
    has apt-get || fail "x: install the equivalent of Debian's $1 first"
    echo "x: installing with apt-get: $(sed 's/ /, or else /g' <<<"$*")" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update </dev/null >&2
    while (($# > 1)) && ! apt-get --simulate install "$1" &>/dev/null; do shift; done
    "${apt[@]}" install -y --no-install-recommends "$1" </dev/null >&2
}

build() {
    has cargo || fail 'x: install Rust first, with rustup'
    has cc || install build-essential
    cargo build --release --manifest-path "$root/Cargo.toml" --bin jvm
    # A JDK that the user names is never replaced, so installing another would not help.
    [[ ${JAVA_HOME:-} || " $* " == *' --jdk'* ]] || "$jvm" -fullversion 2>/dev/null || install openjdk-{17,21,25}-jdk-headless
}

# Tests compile Java with the JDK that `jvm` finds, and compare with its HotSpot.
prepare_tests() {
    build
    local settings
    settings=$("$jvm" -XshowSettings:properties -version 2>&1) || fail "$settings"
    JAVA_HOME=$(sed -n 's/^ *java\.home = //p' <<<"$settings")
    export JAVA_HOME
    [[ -x $JAVA_HOME/bin/javac ]] ||
        install "openjdk-$(sed -n 's/^ *java\.specification\.version = //p' <<<"$settings")-jdk-headless"
    has python3 || install python3
}

cargo_test() { cargo test --manifest-path "$root/Cargo.toml" --workspace --all-features "$@"; }

# The tests that plain `cargo test` leaves out, since they need an optimised `jvm` and a browser.
test_with_jvm() {
    has chromium || install chromium
    CORTADO_JVM=$jvm cargo_test --test with_jvm -- --ignored
}

check() { "$root/acceptance/check" --vm "$jvm" "$@"; }

# Runs `check` for each line of a list, and fails at the end if any did.
check_list() {
    local words status=0
    while read -ra words <&3 || ((${#words[@]})); do
        [[ ${words[0]:-#} == '#'* ]] && continue
        echo "check ${words[*]}"
        check "${words[@]}" || status=1
    done 3<"$root/acceptance/$1"
    return $status
}

# Builds the Java, C and Rust halves of the benchmarks of single features, and runs them.
features() (
    cargo build --release --manifest-path "$root/Cargo.toml" -p cortado-openjdk --features jit --example time_calls
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cc=(cc -O2 -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux")
    "${cc[@]}" -shared -fPIC -o "$work/natives.so" "$root/benchmarks/natives.c"
    "${cc[@]}" -o "$work/time_calls" "$root/benchmarks/time_calls.c" -L"$JAVA_HOME/lib/server" -ljvm -Wl,-rpath,"$JAVA_HOME/lib/server"
    "$JAVA_HOME/bin/javac" -d "$work" "$root"/benchmarks/*.java
    "$JAVA_HOME/bin/java" -cp "$work" Compare "$work" "$jvm" "$@"
)

case ${1:-}:${2:-} in
    run:*) build "${@:2}"; exec "$jvm" "${@:2}" ;;
    test:) prepare_tests; cargo_test; test_with_jvm; check_list tests.txt ;;
    bench:) prepare_tests; check_list benchmarks.txt; features --time interp; features --time default ;;
    bench:features) prepare_tests; features "${@:3}" ;;
    test:* | bench:*) prepare_tests; check "${@:2}" ;;
    *) fail "$usage" ;;
esac

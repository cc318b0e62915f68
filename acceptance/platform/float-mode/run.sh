# Java's arithmetic ignores the floating-point mode that C sets, and C keeps its own mode across a callback.
# HotSpot restores its mode after a native method only with this flag.
# vm: -XX:+RestoreMXCSROnJNICalls
# packages: gcc libc6-dev
$JAVA -cp "$BUILD" FloatMode "$BUILD/libnative.so"

# Foreign calls each way: structures in every class of register, arguments on the stack, C's own threads, and closing shared arenas.
# since: 21
# packages: gcc libc6-dev
run="$JAVA --enable-preview --enable-native-access=ALL-UNNAMED -cp $BUILD"
$run Crossings "$BUILD/libnative.so"
$run Crossings "$BUILD/libnative.so" throw 2>errors
echo "status $?"
grep -c 'IllegalStateException: from Java' errors
$run Crossings "$BUILD/libnative.so" exit
echo "status $?"
$run SharedClose

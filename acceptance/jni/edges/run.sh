# Unusual but legal uses of the JNI: locks that outlive a call, odd receivers and names, and threads with no Java frame.
# packages: gcc libc6-dev
$JAVA -Xss1m -cp "$BUILD" Edges "$BUILD/libnative.so"

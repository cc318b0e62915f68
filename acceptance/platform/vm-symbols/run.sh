# A library's dependency may itself need the JDK's libraries, and JVM_* functions that Cortado does not know.
# packages: gcc libc6-dev
$JAVA -Djava.library.path="$BUILD" -cp "$BUILD" VmSymbols

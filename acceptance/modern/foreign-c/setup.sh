feature=$(sed -n 's/^JAVA_VERSION="\([0-9]*\).*/\1/p' "$JAVA_HOME/release")
"$JAVA_HOME/bin/javac" --enable-preview --release "$feature" -encoding UTF-8 -d . "$CASE"/*.java
gcc -O1 -Wall -shared -fPIC -pthread -o libnative.so "$CASE/native.c"

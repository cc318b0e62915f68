"$JAVA_HOME/bin/javac" -d . "$CASE"/*.java
compile_library() {
    gcc -O1 -Wall -shared -fPIC -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux" -L. -L"$JAVA_HOME/lib" -L"$JAVA_HOME/lib/server" \
        -Wl,--no-as-needed,-z,now "$@"
}
compile_library -o libinner.so "$CASE/inner.c" -ljvm -ljsig -lnet
compile_library -o libouter.so "$CASE/outer.c" -linner -ljvm -Wl,-rpath,'$ORIGIN'

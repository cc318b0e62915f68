"$JAVA_HOME/bin/javac" -d "$BUILD" "$CASE/HotMethods.java"

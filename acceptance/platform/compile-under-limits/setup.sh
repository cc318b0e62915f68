"$JAVA_HOME/bin/javac" -d . "$CASE"/*.java
gcc -O1 -Wall -o deny_memfd "$CASE/../restricted-environment/deny_memfd.c"

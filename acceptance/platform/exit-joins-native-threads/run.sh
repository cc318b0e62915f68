# After `main` has returned, the invocation interface fails and does not block, so a destructor can join C threads.
# packages: gcc libc6-dev
for mode in attached detached; do
    $JAVA -Djava.library.path="$BUILD" -cp "$BUILD" ExitJoinsNativeThreads $mode
    echo "$mode: status $?"
done

# The VM collects, compiles and invalidates code under each resource limit, and without memfd_create.
# packages: gcc libc6-dev
# timeout: 300
for limit in '-d 600000' '-f 0' '-f 8' '-s 64' '-n 16' '-v 4000000'; do
    (ulimit $limit; $JAVA -Xms16m -Xmx256m -XX:-UsePerfData -cp "$BUILD" Workload 2>&1; echo "ulimit $limit: status $?") | cat
done
"$BUILD/deny_memfd" $JAVA -cp "$BUILD" Workload

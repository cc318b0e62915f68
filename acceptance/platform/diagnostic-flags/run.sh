# Flags that change behaviour or ask for output have their effect.
run_probe() { $JAVA -XX:+UnlockDiagnosticVMOptions "${@:2}" -cp "$BUILD" Probe "$1"; }
wait_for_line() { for _ in $(seq 600); do grep -q "$1" output.txt && return; sleep 0.1; done; }

run_probe frames
run_probe frames -XX:+ShowHiddenFrames
run_probe unload -XX:+VerifyBeforeGC -XX:+VerifyAfterGC
run_probe unload -Xnoclassgc
run_probe resident -Xms128m -Xmx128m
run_probe resident -Xms128m -Xmx128m -XX:+AlwaysPreTouch
run_probe collect -XX:+VerifyAfterGC -Xlog:gc+verify | grep -o 'Verifying After GC'

mkdir dumps
run_probe collect -XX:+HeapDumpBeforeFullGC -XX:+HeapDumpAfterFullGC -XX:HeapDumpPath=dumps/full.hprof >/dev/null
run_probe collect -XX:+HeapDumpAfterFullGC -XX:HeapDumpGzipLevel=1 -XX:HeapDumpPath=dumps/small.gz >/dev/null
ls dumps
for file in dumps/*; do zcat -f "$file" | head -c 12; echo; done
gzip -t dumps/small.gz; echo "gzip status $?"

run_probe collect -Xlog:safepoint | grep -qE '\[safepoint\] Safepoint "\w+", Time since last: [0-9]+ ns, Reaching safepoint: [0-9]+ ns,.* Total: [0-9]+ ns'
echo "safepoint log status $?"
run_probe collect -Xlog:gc+classhisto*=trace | awk '/Probe\$Retained/ { print "instances:", $(NF - 2) }'
run_probe collect -Xshare:off -verbose:module | grep -o 'java.logging location: .*'
$JAVA -verbose:jni -XX:+PrintClassHistogram -XX:+PrintConcurrentLocks -cp "$BUILD" Probe wait >output.txt &
wait_for_line ready
grep -c 'Dynamic-linking native method java.io.FileOutputStream.writeBytes' output.txt
kill -QUIT $!
wait_for_line '^Total'
touch stop
wait
awk '/Probe\$Retained/ { print "live instances:", $2 }' output.txt
sed -n '/^"main"/,/^"[^m]/p' output.txt | grep -A1 'Locked ownable' | sed -E 's/0x[0-9a-f]+/ADDRESS/'

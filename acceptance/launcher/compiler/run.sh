# The compiler's modes, the code cache's sizes, and what is printed of compiled methods.
export CLASSPATH=$BUILD
for mode in -Xint -Xmixed -Xcomp '-Xcomp -Xint' '-Xint -Xmixed -Xbatch'; do
    $JAVA $mode -XX:+PrintCompilation Hot >log
    echo "$mode: $($JAVA $mode -version 2>&1 | grep -o '[a-z]* mode'), compiles once(): $(grep -o -m1 'Hot::once (6 bytes)' log)"
done
$JAVA -Xint Hot print
$JAVA -Xmixed -Xbatch -XX:+PrintCompilation Hot | grep -o -m1 'Hot::mix (10 bytes)'
$JAVA -Xmixed -XX:ReservedCodeCacheSize=8m -XX:+PrintCodeCache Hot print | sed -n '/compiler true/p; /^CodeCache/s/used=[0-9]*Kb\|free=[0-9]*Kb//gp'
for size in -XX:ReservedCodeCacheSize={0,x,2495k,2496k,2g,2049m} -Xmaxjitcodesize{1m,8m} \
    '-XX:ReservedCodeCacheSize=2m -XX:InitialCodeCacheSize=1m' '-XX:ReservedCodeCacheSize=399k -XX:InitialCodeCacheSize=64k'; do
    $JAVA $size -Xint Hot 2>err
    echo "$size: exit $?, $(head -1 err)"
done
$JAVA -Xmixed -Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot &
map=/tmp/perf-$!.map
wait
grep -Eq '^(0x)?[0-9a-f]+ (0x)?[0-9a-f]+ .*Hot(\.|::)mix' "$map" && echo 'perf can name Hot.mix'
rm "$map"

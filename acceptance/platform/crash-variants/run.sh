# Each fatal signal gives a report with the native and Java frames, wherever the flags send it.
# packages: gcc libc6-dev
ulimit -c 0
crash() {
    rm -f ./*.log
    $JAVA "${@:2}" -cp "$BUILD" Crashes "$BUILD/libnative.so" "$1" >stdout 2>stderr
    echo "$1: status $?"
}
find_patterns() {
    for pattern in "${@:2}"; do grep -qs -- "$pattern" $1 && echo "  has $pattern"; done
}
{
    crash native
    find_patterns 'hs_err_pid[0-9]*.log' SIGSEGV '^C .*libnative.so.*read_pointer' '^j .*Crashes.crash' 'crashing worker'
    find_patterns stdout SIGSEGV read_pointer hs_err_pid
    crash divide -XX:+ErrorFileToStderr -XX:-CreateCoredumpOnCrash
    find_patterns stderr SIGFPE Crashes.divide
    crash trap -XX:+ErrorFileToStdout
    find_patterns stdout SIGILL Crashes.trap
    crash store -Xbatch -XX:ErrorFile=crash-%p.log '-XX:OnError=cp crash-%p.log copy.log'
    find_patterns copy.log '^[Jj] .*Crashes.descend' '^[Jj] .*Crashes.crash'
    crash heap -Xmx32m -XX:+CrashOnOutOfMemoryError
    find_patterns 'hs_err_pid[0-9]*.log' 'OutOfMemory encountered: Java heap space' Crashes.crash
    crash native -XX:ErrorFile=missing/error.log
    find_patterns 'hs_err_pid[0-9]*.log' Crashes.readNull
} 2>/dev/null
exit 0

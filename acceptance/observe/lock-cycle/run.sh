# A thread dump finds a deadlock between a monitor and a ReentrantLock, and shows nested locks and a notified thread.
await() { for _ in $(seq 400); do grep -q "$1" out && return; sleep 0.05; done; echo "never printed: $1"; }
mkfifo in
: > out
env --default-signal=QUIT $JAVA -cp "$BUILD" Cycle < in > out &
exec 3> in
await '^ready'
kill -QUIT $!
await '^Found 1 deadlock\.'
exec 3>&-
wait $!
for name in visitor locker listener; do sed -n "/^\"$name\" #/,/^\$/p" out; done |
    grep -E '^   java.lang.Thread.State: |^.at Cycle\.|^.- ' | sed -E 's/0x[0-9a-f]+/ADDRESS/g'
sed -n '/^Found one Java-level deadlock:/,/^Java stack information/p' out | grep -E '^"|^  ' | paste - - - | sed -E 's/0x[0-9a-f]+/ADDRESS/g' | sort

# -Xlog's files: rotation by size, an earlier run's file put aside, names with %p, and options that are refused.
run() { $JAVA "$@" -cp "$BUILD" Collect > /dev/null 2>&1; echo "$*: exit $?"; }
show() { for file in *; do echo "$file: $(grep -o 'GC([0-9]*)' "$file" | tr '\n' ' ')"; done | sed -E 's/pid[0-9]+/pidN/'; rm -f ./*; }
run -Xlog:gc:gc.log
run -Xlog:gc:gc.log
run '-Xlog:gc:file="a:b c.log":none:filecount=0'
run '-Xlog:gc:file="a:b c.log":none:filecount=0'
run -Xlog:gc:pid%p.log
show
run -Xlog:gc:file=gc.log:none:filecount=3,filesize=100
show
for option in gcc gc=loud gc::date gc:gc.log::filesize=big gc:missing/gc.log; do run -Xlog:$option; done

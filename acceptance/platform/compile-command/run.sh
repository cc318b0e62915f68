# CompileCommand, CompileOnly and CompileCommandFile: the echo, and which methods are compiled.
set -f
echo "echo:"
$JAVA -cp "$BUILD" -XX:CompileCommand=exclude,java.lang.String::hashCode '-XX:CompileCommand=DontInline *Hot* add* (I)I' \
    -XX:CompileCommand=compileonly,java/util/*.get,false -XX:CompileCommand=inline,*::* \
    -XX:CompileCommand=CompileThresholdScaling,a.B::c,0.5 -XX:CompileCommand=quiet -XX:CompileCommand=exclude,a::b HotMethods

list_compiled() {
    echo "$*:"
    $JAVA -cp "$BUILD" -Xbatch -XX:+PrintCompilation -XX:CompileCommand=quiet "$@" HotMethods |
        grep -v -e Excluding -e 'made not' | grep -o 'HotMethods::add[A-Za-z]*' | sort -u
}
printf '# A comment\n\nexclude HotMethods addTwo\ndontinline HotMethods.*\n' > commands
list_compiled -XX:CompileCommand=dontinline,HotMethods::*
list_compiled -XX:CompileCommand=dontinline,HotMethods::* -XX:CompileCommand=exclude,*::addT*
list_compiled -XX:CompileCommand=compileonly,HotMethods.addOne
list_compiled -XX:CompileOnly=HotMethods::addOne,HotMethods::addTwo
list_compiled -XX:CompileCommandFile=commands

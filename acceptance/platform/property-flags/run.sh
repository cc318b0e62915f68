# Properties and flags that the VM itself interprets.
show() { $JAVA "${@:2}" -cp "$BUILD" Show $1 2>/dev/null; echo "exit $?"; }

show sun.boot.library.path -Dsun.boot.library.path=/first -Dsun.boot.library.path=/second
show "java.ext.dirs java.endorsed.dirs" -Djava.ext.dirs= -Djava.endorsed.dirs=
show "jdk.debug jdk.module.addmods jdk.module.path.x jdk.module.pathology" -Djdk.debug=x -Djdk.module.addmods=x -Djdk.module.path.x=x -Djdk.module.pathology=x
show "" -Djava.ext.dirs=lib | tail -1
show "" "-Dsun.boot.library.path=$(printf 'a%.0s' $(seq 5000))" | tail -1
show "" --patch-module java.base=a --patch-module java.base=b
show "" -XX:ThreadStackSize=64 | sed -E 's/[0-9]+k/SIZE/'
for selection in class+load class+load*; do show "" "-Xlog:$selection" | grep "^verbose"; done
$JAVA -Djava.compiler=NONE -version 2>&1 | grep -o '[a-z]* mode'
mkdir lambdas
show "" -Djdk.internal.lambda.dumpProxyClasses=lambdas -Djdk.invoke.LambdaMetafactory.dumpProxyClassFiles=true
echo "dumped lambda classes: $(find . -name 'Show*Lambda*.class' | wc -l)"

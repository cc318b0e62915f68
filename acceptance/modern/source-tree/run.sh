# Checks the launch of a program in several source files, and the options for native access and finalization.
# since: 25
cp -r "$CASE/app" .
$JAVA app/Main.java one two
for mode in allow deny; do
    $JAVA --illegal-native-access=$mode app/Main.java restricted 2>&1
done
$JAVA --enable-native-access=ALL-UNNAMED --illegal-native-access=deny --finalization=disabled app/Main.java restricted 2>&1

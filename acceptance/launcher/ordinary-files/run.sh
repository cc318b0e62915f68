# Jars, manifests and paths as people really have them, read by the application loader and by the boot loader.
# packages: zip
export LC_ALL=C.UTF-8
cp -r "$BUILD/here" . && cd here
run() { echo -n "$*: "; $JAVA "$@" 2>../err || echo "exit $?, $(head -1 ../err | cut -d' ' -f1-4)"; }
for jar in *.jar */*.jar; do run -jar "$jar"; done
for entry in stored.jar zip64.jar script-{plain,adjusted}.jar commented.jar padded.zip streamed.jar duplicates.jar */*.jar '100% café' 'a%20b'; do
    run "-Xbootclasspath/a:$entry" Main
done
run -cp script-zip64.zip Main
run -cp padded.zip Main
for folder in '100% café' 'a%20b'; do
    run -cp "$folder" Main
    run -cp "$folder/*" Main
    (cd "$folder" && $JAVA Main)
done
run -cp preview Main
run --enable-preview -cp preview Main

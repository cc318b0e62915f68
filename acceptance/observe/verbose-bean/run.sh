# A program turns -verbose:gc and -verbose:class on and off through the beans.
for flag in -Dnone -verbose:gc; do
    $JAVA $flag -cp "$BUILD" Verbose | grep -oE '^verbose: .*|Pause Full \(System.gc\(\)\)|Verbose\$[A-Za-z]+ source'
done

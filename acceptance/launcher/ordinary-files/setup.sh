javac="$JAVA_HOME/bin/javac"
for name in first second; do
    echo "public class Lib { public static final String NAME = \"$name\"; }" > Lib.java
    "$javac" -d $name Lib.java "$CASE/Main.java"
done
cp -r second preview
printf '\377\377' | dd of=preview/Main.class bs=1 seek=4 conv=notrunc status=none

mkdir -p here/'100% café' here/'a%20b'
# pack NAME MANIFEST [ZIP OPTION]: both classes and an empty file.
mkdir first/META-INF
: > first/empty.txt
pack() { printf "$2" > first/META-INF/MANIFEST.MF; (cd first && zip -qr ${3:-} "../here/$1.jar" .); }
main='Main-Class: Main\n'
pack plain "$main"
pack stored "$main" -0
pack zip64 "$main" -fz
pack no-last-newline 'Manifest-Version: 1.0\nMain-Class: Main'
pack no-newline-after-more "${main}Created-By: hand"
pack cr-only 'Main-Class: Main\r'
pack trailing-space 'Main-Class: Main \n'
pack byte-order-mark "\357\273\277$main"
pack commented "$main"
printf 'a comment that holds PK\005\006, as the last record does' | zip -qz here/commented.jar
for jar in plain zip64; do { printf '#!/bin/sh\nexec java -jar "$0" "$@"\n'; cat here/$jar.jar; } > here/script-$jar.jar; done
cp here/script-plain.jar here/script-adjusted.jar
zip -qA here/script-adjusted.jar
# The class library reads zip64 behind a prefix only if its offsets count the prefix, as they do when appended so.
mv here/script-zip64.jar here/script-zip64.zip
echo '#!/bin/sh' > here/script-zip64.jar
python3 - <<'END'
import zipfile
zipfile.ZIP_FILECOUNT_LIMIT = 0
with zipfile.ZipFile("here/plain.jar") as plain, zipfile.ZipFile("here/script-zip64.jar", "a") as jar:
    for entry in plain.infolist():
        jar.writestr(entry.filename, plain.read(entry))
END
{ cat here/plain.jar; head -c 100 /dev/zero; } > here/padded.zip
(cd first && zip -qr - . | cat > ../here/streamed.jar)

# zip writes no name twice, so the second entry is renamed afterwards.
cp second/Lib.class Dup.class
cp here/plain.jar twice.zip
zip -q twice.zip Dup.class
LC_ALL=C sed 's/Dup\.class/Lib.class/g' twice.zip > here/duplicates.jar

for folder in '100% café' 'a%20b'; do
    cp here/plain.jar "here/$folder/é +#.jar"
    cp second/*.class "here/$folder"
done
# Only the manifest, whose Class-Path wraps inside the two bytes of the accent.
printf "${main}Class-Path: 100%%25%%20caf\303\r\n \251/\r\n" > first/META-INF/MANIFEST.MF
(cd first && zip -q ../here/pointer.jar META-INF/MANIFEST.MF)
cp -r preview here

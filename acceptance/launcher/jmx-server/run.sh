# The com.sun.management properties start a JMX server, and wrong ones stop the program from running.
jmx=-Dcom.sun.management.jmxremote
flags="-cp $BUILD -Djava.rmi.server.hostname=127.0.0.1 $jmx.host=127.0.0.1 $jmx.authenticate=false $jmx.ssl=false"
$JAVA $flags $jmx.port="$($JAVA -cp "$BUILD" Client port)" Client
echo "exit $?"
$JAVA $flags $jmx.port=none Client 2>err
echo "exit $?, $(head -1 err)"

// The JDK's properties for dumping the classes of lambdas take effect.
// vm: -Djdk.internal.lambda.dumpProxyClasses=. -Djdk.invoke.LambdaMetafactory.dumpProxyClassFiles
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

public class DumpedLambdaClasses {
    public static void main(String[] arguments) throws Exception {
        try (Stream<Path> files = Files.walk(Path.of("."))) {
            System.out.println(files.anyMatch(file -> file.getFileName().toString().startsWith("DumpedLambdaClasses$$Lambda")));
        }
    }
}

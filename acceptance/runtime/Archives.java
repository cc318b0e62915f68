// Checksums of every alignment and length, and the names in the JDK's image.
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.zip.CRC32;

public class Archives {
    public static void main(String[] args) throws Exception {
        byte[] bytes = new byte[70_000];
        new Random(1).nextBytes(bytes);
        ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
        CRC32 running = new CRC32();
        for (int start = 0; start < 3; start++)
            for (int length : new int[] {0, 1, 15, 16, 127, 128, 129, 4096, 69_997}) {
                running.update(bytes, start, length);
                running.update(length);
                running.update(direct.limit(start + length).position(start));
                System.out.println(running.getValue());
            }
        try { running.update(bytes, 69_999, 2); } catch (ArrayIndexOutOfBoundsException e) { System.out.println("out of bounds"); }

        FileSystem image = FileSystems.getFileSystem(URI.create("jrt:/"));
        for (String folder : List.of("/modules/java.logging", "/packages/java.sql"))
            try (var paths = Files.walk(image.getPath(folder))) { paths.map(Path::toString).sorted().forEach(System.out::println); }
        System.out.println(Files.exists(image.getPath("/modules/java.base/java/lang/Caf\u00e9.class")));
    }
}

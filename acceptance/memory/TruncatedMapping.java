// Checks that touching a mapped file beyond its end throws, and that the mapping works once the file has grown again.
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;

public class TruncatedMapping {
    static void t(String label, Runnable access) throws Exception {
        // The error comes some time after the access.
        try { access.run(); Thread.sleep(1); System.out.println(label + ": fine"); }
        catch (InternalError e) { System.out.println(label + ": " + e.getClass().getName()); }
    }

    public static void main(String[] args) throws Exception {
        check(FileChannel.MapMode.READ_WRITE);
        check(FileChannel.MapMode.PRIVATE);
    }

    static void check(FileChannel.MapMode mode) throws Exception {
        try (var file = FileChannel.open(Files.createTempFile("mapped", ""), StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            MappedByteBuffer buffer = file.map(mode, 0, 1 << 20);
            file.truncate(0);
            t("read", () -> buffer.get(100_000));
            t("read again", () -> buffer.get(100_000));
            t("write", () -> buffer.putLong(200_000, 1));
            t("copy", () -> buffer.get(0, new byte[1 << 20]));
            file.write(ByteBuffer.wrap(new byte[] {42}), 100_000);
            t("grown", () -> System.out.println(buffer.get(100_000)));
        }
    }
}

// until: 21
// vm: -Djava.security.manager=allow
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.zip.Adler32;

/** The VM asks the security manager before it resolves a class name for code that has a protection domain. */
@SuppressWarnings("removal")
public class RestrictedPackage extends SecurityManager {
    @Override
    public void checkPackageAccess(String packageName) {
        if (packageName.equals("java.util.zip")) throw new SecurityException(packageName);
    }

    @Override
    public void checkPermission(java.security.Permission permission) {}

    static void printOutcome(String label, Callable<?> action) {
        try {
            action.call();
            System.out.println(label + ": allowed");
        } catch (Throwable thrown) {
            System.out.println(label + ": " + thrown);
        }
    }

    public static void main(String[] arguments) {
        System.setSecurityManager(new RestrictedPackage());
        printOutcome("new", () -> new Adler32());
        printOutcome("array", () -> new Adler32[1][1]);
        printOutcome("forName", () -> Class.forName("java.util.zip.CRC32"));
        printOutcome("method reference", () -> (Supplier<?>) Adler32::new);
        printOutcome("other package", () -> new java.util.BitSet());
    }
}

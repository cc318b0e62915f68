// An access error names an unnamed module by the hash of its `Module` object.
// javac: --add-exports java.base/jdk.internal.misc=ALL-UNNAMED
public class UnnamedModule {
    public static void main(String[] args) {
        try {
            jdk.internal.misc.VM.isBooted();
        } catch (IllegalAccessError e) {
            String hash = String.format("0x0*%x\\b", System.identityHashCode(UnnamedModule.class.getModule()));
            System.out.println(e.getMessage().replaceAll(hash, "HASH"));
        }
    }
}

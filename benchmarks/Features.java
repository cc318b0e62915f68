// The work that Compare.java times, one VM feature at a time.
// usage: java Features FEATURE FOLDER
import java.io.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class Features {
    interface Work { void run(int n) throws Throwable; }
    record Feature(String name, int size, Work prepare, Work work) {
        Feature(String name, int size, Work work) { this(name, size, n -> {}, work); }
    }

    static volatile Object sink;
    static int counter;
    static Path folder;
    long total;

    static final List<Feature> FEATURES = List.of(
        new Feature("define-classes", 5_000, n -> { Definer loader = new Definer(); for (int i = 0; i < n; i++) loader.initialise(classFile("C" + i, 1)); }),
        new Feature("one-big-jar", 5_000, n -> writeJars(1, n), n -> loadJars(1, n)),
        new Feature("many-jars", 200, n -> writeJars(n, 1), n -> loadJars(n, 1)),
        new Feature("huge-method", 2_184, n -> { for (int i = 0; i < 20; i++) new Definer().initialise(classFile("C", n)); }),
        new Feature("verify", 936, n -> { byte[] bytes = branchingClass(n); for (int i = 0; i < 50; i++) new Definer().initialise(bytes); }),
        new Feature("list-members", 50, n -> { for (int i = 0; i < n; i++) sink = new Definer().define(bytesOf("Features")).getDeclaredMethods(); }),
        new Feature("reflective-call", 30_000, n -> { Method m = Features.class.getDeclaredMethod("twice", int.class); for (int i = 0; i < n; i++) sink = m.invoke(null, i); }),
        new Feature("method-handle", 50_000, n -> { MethodHandle h = twiceHandle(); for (int i = 0; i < n; i++) counter += (int) h.invokeExact(i); }),
        new Feature("metafactory", 50, Features::linkLambdas),
        new Feature("link-lambdas", 20, n -> { byte[] bytes = bytesOf("Lambdas"); for (int i = 0; i < n; i++) new Definer().initialise(bytes); }),
        new Feature("concatenate", 20_000, n -> { for (int i = 0; i < n; i++) sink = "item " + i + " of " + n; }),
        new Feature("build-text", 100_000, n -> { for (int i = 0; i < n; i++) sink = new StringBuilder().append("item ").append(i).append(',').toString(); }),
        new Feature("wide-text", 30_000, n -> { for (int i = 0; i < n; i++) sink = ("\u4e16\u754c " + i + " \u043c\u0438\u0440").split(" ")[2].toUpperCase(); }),
        new Feature("sha-256", 3_000, n -> { MessageDigest digest = MessageDigest.getInstance("SHA-256"); byte[] page = new byte[4096]; for (int i = 0; i < n; i++) sink = digest.digest(page); }),
        new Feature("aes-gcm", 3_000, Features::encrypt),
        new Feature("java-to-c", 300_000, Features::loadC, n -> { for (int i = 0; i < n; i++) twiceInC(i); }),
        new Feature("c-to-static", 100_000, Features::loadC, Features::callStatic),
        new Feature("c-to-virtual", 100_000, Features::loadC, n -> new Features().callVirtual(n)),
        new Feature("c-get-field", 1_000_000, Features::loadC, n -> new Features().getField(n)),
        new Feature("c-set-field", 1_000_000, Features::loadC, n -> new Features().setField(n)),
        new Feature("c-strings", 100_000, Features::loadC, n -> { for (int i = 0; i < n; i++) sink = copyText("a line of ordinary text"); }),
        new Feature("c-arrays", 100_000, Features::loadC, n -> { byte[] from = new byte[64], to = new byte[64]; for (int i = 0; i < n; i++) copyBytes(from, to); }),
        new Feature("lock", 300_000, n -> lock(new Object(), n)),
        new Feature("contended-lock", 50_000, n -> { Object lock = new Object(); together(4, id -> lock(lock, n)); }),
        new Feature("wait-notify", 500, Features::takeTurns),
        new Feature("start-threads", 200, n -> { for (int i = 0; i < n; i++) together(1, id -> {}); }),
        new Feature("live-threads", 500, n -> { CountDownLatch all = new CountDownLatch(n); together(n, id -> { all.countDown(); all.await(); }); }),
        new Feature("deep-exception", 300, n -> { for (int i = 0; i < n; i++) try { descend(200, () -> { throw new IllegalStateException(); }); } catch (IllegalStateException e) { sink = e; } }),
        new Feature("stack-trace", 100, n -> descend(100, () -> { for (int i = 0; i < n; i++) sink = new Throwable().getStackTrace(); })),
        new Feature("stack-walk", 100, n -> descend(100, () -> { for (int i = 0; i < n; i++) sink = StackWalker.getInstance().walk(s -> s.count()); })),
        new Feature("intern", 30_000, n -> { for (int i = 0; i < n; i++) sink = Integer.toString(i).intern(); }),
        new Feature("identity-hash", 100_000, n -> { for (int i = 0; i < n; i++) counter += new Object().hashCode(); }),
        new Feature("clone", 100_000, n -> { int[] a = new int[8]; for (int i = 0; i < n; i++) sink = a.clone(); }),
        new Feature("class-queries", 100_000, n -> { Object o = ""; for (int i = 0; i < n; i++) if (Number.class.isInstance(o) || o.getClass().isArray() || Number.class.isAssignableFrom(o.getClass())) counter++; }),
        new Feature("weak-references", 20_000, Features::clearReferences),
        new Feature("direct-buffers", 3_000, n -> { for (int i = 0; i < n; i++) sink = ByteBuffer.allocateDirect(256).putLong(i); }),
        new Feature("files", 200, n -> { for (int i = 0; i < n; i++) sink = Files.readAllBytes(Files.write(folder.resolve("f" + i), new byte[4096])); }),
        new Feature("sockets", 1_000, Features::echo));

    static void encrypt(int pages) throws Exception {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        var key = new SecretKeySpec(new byte[32], "AES");
        byte[] page = new byte[4096];
        for (int i = 0; i < pages; i++) {
            cipher.init(Cipher.ENCRYPT_MODE, key, new GCMParameterSpec(128, ByteBuffer.allocate(12).putInt(i).array()));
            sink = cipher.doFinal(page);
        }
    }

    static class Definer extends ClassLoader {
        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
        void initialise(byte[] bytes) throws Exception { Class.forName(define(bytes).getName(), true, this); }
    }

    /** A class whose initialiser increments a local variable `length` times. */
    static byte[] classFile(String name, int length) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE); out.writeInt(52); out.writeShort(8);
        for (String text : List.of(name, "java/lang/Object", "<clinit>", "()V", "Code")) { out.write(1); out.writeUTF(text); }
        out.write(new byte[] {7, 0, 1, 7, 0, 2});
        for (int word : new int[] {0x21, 6, 7, 0, 0, 1, 8, 3, 4, 1, 5}) out.writeShort(word);
        out.writeInt(15 + 3 * length); out.writeShort(1); out.writeShort(1); out.writeInt(3 + 3 * length);
        out.write(new byte[] {3, 59});
        byte[] increment = {(byte) 132, 0, 1};
        for (int i = 0; i < length; i++) out.write(increment);
        out.write(new byte[] {(byte) 177, 0, 0, 0, 0, 0, 0});
        return bytes.toByteArray();
    }

    /** A class with a method that is never called, and has `length` branches with their stack map frames. */
    static byte[] branchingClass(int length) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeInt(0xCAFEBABE); out.writeInt(52); out.writeShort(9);
        for (String text : List.of("C", "java/lang/Object", "run", "(I)V", "Code", "StackMapTable")) { out.write(1); out.writeUTF(text); }
        out.write(new byte[] {7, 0, 1, 7, 0, 2});
        for (int word : new int[] {0x21, 7, 8, 0, 0, 1, 8, 3, 4, 1, 5}) out.writeShort(word);
        out.writeInt(21 + 8 * length); out.writeShort(1); out.writeShort(1); out.writeInt(1 + 7 * length);
        for (int i = 0; i < length; i++) out.write(new byte[] {26, (byte) 153, 0, 6, (byte) 132, 0, 1});
        out.write(177); out.writeShort(0); out.writeShort(1); out.writeShort(6); out.writeInt(2 + length); out.writeShort(length);
        for (int i = 0; i < length; i++) out.write(i == 0 ? 7 : 6);
        out.writeShort(0);
        return bytes.toByteArray();
    }

    static void loadC(int n) { System.load(folder.resolve("natives.so").toString()); }
    static native int twiceInC(int value);
    static native void callStatic(int n);
    native void callVirtual(int n);
    native void getField(int n);
    native void setField(int n);
    static native String copyText(String text);
    static native void copyBytes(byte[] from, byte[] to);

    static byte[] bytesOf(String name) throws IOException { try (var in = Features.class.getResourceAsStream(name + ".class")) { return in.readAllBytes(); } }
    Object same(Object value) { return value; }
    static int twice(int value) { return 2 * value; }
    static MethodHandle twiceHandle() throws Exception { return MethodHandles.lookup().findStatic(Features.class, "twice", MethodType.methodType(int.class, int.class)); }
    static void lock(Object lock, int n) { for (int i = 0; i < n; i++) synchronized (lock) { counter++; } }
    static void descend(int depth, Runnable bottom) { if (depth == 0) bottom.run(); else descend(depth - 1, bottom); }

    static void writeJars(int jars, int classes) throws IOException {
        for (int jar = 0; jar < jars; jar++)
            try (var out = new ZipOutputStream(new BufferedOutputStream(Files.newOutputStream(folder.resolve(jar + ".jar"))))) {
                for (int i = 0; i < classes; i++) { out.putNextEntry(new ZipEntry("C" + jar + "_" + i + ".class")); out.write(classFile("C" + jar + "_" + i, 10)); }
            }
    }

    /** Loads the classes of the last jar, which takes a search of all. */
    static void loadJars(int jars, int classes) throws Exception {
        URL[] path = new URL[jars];
        for (int jar = 0; jar < jars; jar++) path[jar] = folder.resolve(jar + ".jar").toUri().toURL();
        try (var loader = new URLClassLoader(path)) { for (int i = 0; i < classes; i++) Class.forName("C" + (jars - 1) + "_" + i, true, loader); }
    }

    static void linkLambdas(int n) throws Throwable {
        MethodHandle target = twiceHandle();
        for (int i = 0; i < n; i++)
            sink = LambdaMetafactory.metafactory(MethodHandles.lookup(), "applyAsInt", MethodType.methodType(IntUnaryOperator.class), target.type(), target, target.type()).getTarget().invoke();
    }

    static void together(int count, Work work) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int id = i;
            (threads[i] = new Thread(() -> { try { work.run(id); } catch (Throwable e) { throw new AssertionError(e); } })).start();
        }
        for (Thread thread : threads) thread.join();
    }

    static void takeTurns(int n) throws InterruptedException {
        int[] turn = {0};
        together(2, id -> { for (int i = 0; i < n; i++) synchronized (turn) { while (turn[0] % 2 != id) turn.wait(); turn[0]++; turn.notify(); } });
    }

    static void clearReferences(int n) throws InterruptedException {
        var queue = new ReferenceQueue<Object>();
        var references = new Object[n];
        for (int i = 0; i < n; i++) references[i] = new WeakReference<>(new Object(), queue);
        System.gc();
        for (int i = 0; i < n; i++) queue.remove();
        sink = references;
    }

    static void echo(int n) throws IOException {
        try (var server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
             var client = SocketChannel.open(server.getLocalAddress()); var peer = server.accept()) {
            ByteBuffer buffer = ByteBuffer.allocate(64);
            for (int i = 0; i < n; i++) { client.write(buffer.clear()); peer.read(buffer.clear()); }
        }
    }

    /** Prints the nanoseconds that a feature takes at both sizes, after a run that warms it up. */
    static void measure(Feature feature) throws Throwable {
        for (int n : new int[] {feature.size / 10, feature.size, feature.size * 10}) {
            feature.prepare.run(n);
            long start = System.nanoTime();
            feature.work.run(n);
            if (n >= feature.size) System.out.println(System.nanoTime() - start);
        }
    }

    public static void main(String[] args) throws Throwable {
        folder = Path.of(args[1]);
        for (Feature feature : FEATURES) if (feature.name.equals(args[0])) measure(feature);
    }
}

/** Links a few ordinary lambdas each time that a loader defines it. */
class Lambdas {
    static {
        String text = "captured".trim();
        Supplier<String> supplier = () -> text;
        Function<String, Integer> length = String::length;
        IntBinaryOperator sum = (a, b) -> a + b;
        sum.applyAsInt(length.apply(supplier.get()), 1);
    }
}

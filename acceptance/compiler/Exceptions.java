// Exceptions pass through inlined, synchronized and finally frames, with the interpreter's messages and stack traces.
// vm: -XX:-OmitStackTraceInFastThrow
import java.util.*;
import java.util.function.*;

public class Exceptions {
    static class Quiet extends RuntimeException { Quiet() { super(null, null, false, false); } }
    static class Quieter extends Quiet {}
    static class NeverThrown extends RuntimeException {}
    static class Node { Node next; int[] values = {1, 2}; Object item = "text"; int divisor = 1, size = 1; Object[] box = new Object[1]; }

    static final Object LOCK = new Object();
    static long trail;

    static void note(int step) { trail = trail * 7 + step; }

    static int thrower(int mode) {
        note(1);
        if (mode == 1) throw new Quiet();
        if (mode == 2) throw new Quieter();
        if (mode == 3) throw new IllegalStateException();
        return 12 / (mode - 4);
    }

    synchronized int locked(int mode) { try { return thrower(mode); } finally { note(Thread.holdsLock(this) ? 2 : 3); } }

    int block(int mode) {
        int local = mode;
        synchronized (LOCK) {
            try { local += 10; local += locked(mode); local += 100; }
            catch (NeverThrown e) { note(4); }
            catch (Quieter e) { note(local); if ((trail & 8) == 0) throw new Quiet(); }
        }
        return local;
    }

    @SuppressWarnings("finally")
    int outer(int mode) {
        for (int turn = 0; turn < 2; turn++) {
            try { return block(mode + turn); }
            catch (Quiet | ArithmeticException e) { note(5); }
            finally { if (mode == 3) continue; }
        }
        return Thread.holdsLock(this) || Thread.holdsLock(LOCK) ? -100 : -1;
    }

    static int element(Node node) {
        node.box[0] = node.item;
        return node.next.values[1] / node.divisor + ((String) node.item).length() + new int[node.size].length;
    }

    static int middle(Node node) { note(6); return element(node) + 1; }

    static int top(Node node) { return middle(node) + 1; }

    static Node healthy() { Node node = new Node(); node.next = new Node(); return node; }

    static Throwable trace(int depth) { return depth == 0 ? new Throwable() : trace(depth - 1); }

    static String describe(Throwable e) { return e + " " + Arrays.toString(e.getStackTrace()); }

    public static void main(String[] args) {
        Exceptions it = new Exceptions();
        long sum = 0;
        for (int modes = 1; modes <= 6; modes++) {
            for (int i = 0; i < 30_000; i++) {
                try { sum = sum * 3 + it.outer(i % 4 == 0 ? i / 4 % modes : 0); } catch (IllegalStateException e) { sum++; }
            }
            System.out.println(sum + " " + trail);
        }
        List<Consumer<Node>> faults = List.of(n -> n.next = null, n -> n.next.values = null, n -> n.next.values = new int[1], n -> n.divisor = 0,
            n -> n.item = 1, n -> n.item = null, n -> n.size = -1, n -> n.box = new Integer[1], n -> n.box = null);
        for (Consumer<Node> fault : faults) {
            Node good = healthy(), bad = healthy();
            fault.accept(bad);
            try { for (int i = 0; i <= 100_000; i++) sum += top(i < 100_000 ? good : bad); }
            catch (RuntimeException e) { System.out.println(describe(e) + " " + sum + " " + trail); }
        }
        Throwable last = null;
        for (int i = 0; i < 30_000; i++) last = trace(4);
        System.out.println(describe(last));
    }
}

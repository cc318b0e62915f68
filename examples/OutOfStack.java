/** A thread's frames must fit in its stack. */
public class OutOfStack {
    static int depth;

    static void descend() {
        depth++;
        descend();
    }

    static int deepest(long stackSize) throws InterruptedException {
        depth = 0;
        Thread thread = new Thread(null, OutOfStack::descend, "diver", stackSize);
        thread.setUncaughtExceptionHandler((it, error) -> System.out.println(error));
        thread.start();
        thread.join();
        return depth;
    }

    public static void main(String[] args) throws InterruptedException {
        double shallow = deepest(1 << 20), deep = deepest(4 << 20);
        System.out.println("4 times the stack goes " + Math.round(deep / shallow) + " times as deep");
    }
}

// since: 21
// vm: -XX:+UnlockExperimentalVMOptions -XX:-VMContinuations
// Without continuations, a virtual thread has a platform thread of its own.
public class BoundVirtualThreads {
    public static void main(String[] arguments) throws Exception {
        Thread thread = Thread.ofVirtual().start(() -> {
            Thread.yield();
            System.out.println(Thread.currentThread().isVirtual() + " " + Thread.currentThread().getClass().getSimpleName());
            System.out.println("listed: " + Thread.getAllStackTraces().containsKey(Thread.currentThread()));
        });
        thread.join();
    }
}

import java.util.concurrent.locks.ReentrantLock;

public class Cycle {
    static class Door {}
    static class Bell {}

    static final ReentrantLock KEY = new ReentrantLock();
    static final Object DOOR = new Door(), BELL = new Bell();

    static Thread start(String name, Runnable body, Thread.State goal) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
        reach(thread, goal);
        return thread;
    }

    static void reach(Thread thread, Thread.State goal) { while (thread.getState() != goal) Thread.yield(); }

    static void enter() {
        KEY.lock();
        start("locker", Cycle::lockUp, Thread.State.WAITING);
        synchronized (DOOR) { throw new AssertionError(); }
    }

    static void lockUp() { synchronized (DOOR) { synchronized (DOOR) { KEY.lock(); } } }

    static void listen() {
        synchronized (BELL) {
            try { BELL.wait(); } catch (InterruptedException e) { throw new AssertionError(e); }
        }
    }

    public static void main(String[] args) throws Exception {
        start("visitor", Cycle::enter, Thread.State.BLOCKED);
        Thread listener = start("listener", Cycle::listen, Thread.State.WAITING);
        synchronized (BELL) {
            BELL.notify();
            reach(listener, Thread.State.BLOCKED);
            System.out.println("ready");
            System.in.read();
        }
    }
}

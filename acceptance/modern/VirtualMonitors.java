// Checks that virtual threads give up their only carrier in `synchronized` and `Object.wait`, and keep their locks.
// since: 25
// vm: -Djdk.virtualThreadScheduler.parallelism=1 -Djdk.virtualThreadScheduler.maxPoolSize=1
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class VirtualMonitors {
    interface Body { void run() throws Exception; }
    static Thread start(Thread.Builder builder, Body body) {
        return builder.start(() -> { try { body.run(); } catch (Exception e) { System.out.println("threw " + e); } });
    }
    static Thread start(Body body) { return start(Thread.ofVirtual(), body); }
    static Thread reach(Thread t, Thread.State state) throws InterruptedException { while (t.getState() != state) Thread.sleep(1); return t; }
    static List<String> names(StackTraceElement[] trace) { return Arrays.stream(trace).map(f -> f.getMethodName().replaceAll("\\$.*", "")).toList(); }
    static void carrierIsFree(String when) throws InterruptedException { start(() -> System.out.println("carrier is free " + when)).join(); }

    int count;
    synchronized void bump() { int seen = count; if (seen % 7 == 0) Thread.yield(); count = seen + 1; }

    static void blocking() throws Exception {
        Object outer = new Object(), lock = new Object();
        Thread blocked;
        synchronized (lock) {
            blocked = reach(start(() -> { synchronized (outer) { synchronized (outer) { synchronized (lock) {
                System.out.println("holds both: " + Thread.holdsLock(outer) + " " + Thread.holdsLock(lock)); } } } }), Thread.State.BLOCKED);
            carrierIsFree("of a blocked thread");
            start(() -> System.out.println("the next thread inherits no lock: " + Thread.holdsLock(outer))).join();
            System.out.println(names(blocked.getStackTrace()));
            blocked.interrupt();
            System.gc();
            System.out.println("after an interrupt: " + blocked.getState());
        }
        blocked.join();
        Thread holder = reach(start(() -> { synchronized (lock) { LockSupport.park(); } }), Thread.State.WAITING);
        Thread platform = reach(start(Thread.ofPlatform(), () -> { synchronized (lock) { System.out.println("taken from a parked holder"); } }), Thread.State.BLOCKED);
        carrierIsFree("of a parked holder");
        LockSupport.unpark(holder);
        platform.join();
    }

    static void waiting() throws Exception {
        Object lock = new Object();
        List<Thread> waiters = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            int id = i;
            Body body = () -> { synchronized (lock) { synchronized (lock) { lock.wait(); } System.out.println("notified " + id + " " + Thread.holdsLock(lock)); } };
            waiters.add(reach(start(i == 1 ? Thread.ofPlatform() : Thread.ofVirtual(), body), Thread.State.WAITING));
        }
        carrierIsFree("of waiters");
        System.out.println(names(waiters.get(0).getStackTrace()));
        System.gc();
        for (Thread waiter : waiters) {
            synchronized (lock) { lock.notify(); System.out.println(reach(waiter, Thread.State.BLOCKED).getState()); }
            waiter.join();
        }
        start(() -> { synchronized (lock) { lock.wait(5); System.out.println("timed out " + Thread.holdsLock(lock)); } }).join();
        start(() -> lock.wait()).join();
        start(() -> { Thread.currentThread().interrupt(); synchronized (lock) { lock.wait(); } }).join();
        for (boolean notified : new boolean[] {false, true}) {
            Thread waiter = reach(start(() -> { synchronized (lock) {
                try { lock.wait(60_000); System.out.println("returned, interrupted " + Thread.interrupted()); }
                catch (InterruptedException e) { System.out.println("interrupted " + Thread.holdsLock(lock) + " " + Thread.interrupted() + " " + names(e.getStackTrace())); }
            } }), Thread.State.TIMED_WAITING);
            synchronized (lock) { if (notified) lock.notify(); waiter.interrupt(); reach(waiter, Thread.State.BLOCKED); System.gc(); }
            waiter.join();
        }
    }

    static void crowds() throws Exception {
        VirtualMonitors shared = new VirtualMonitors();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 60; i++) threads.add(start(i % 20 == 0 ? Thread.ofPlatform() : Thread.ofVirtual(), () -> {
            for (int n = 0; n < 100; n++) { shared.bump(); if (n % 40 == 0) synchronized (shared) { shared.notify(); shared.wait(1); } }
        }));
        for (Thread t : threads) t.join();
        System.out.println("count " + shared.count);
        CountDownLatch arrived = new CountDownLatch(2000);
        boolean[] open = {false};
        for (int i = 0; i < 2000; i++) threads.add(start(() -> { synchronized (open) { arrived.countDown(); while (!open[0]) open.wait(); shared.count++; } }));
        arrived.await();
        synchronized (open) { open[0] = true; open.notifyAll(); }
        for (Thread t : threads) t.join();
        System.out.println("count " + shared.count);
    }

    public static void main(String[] args) throws Exception {
        blocking();
        waiting();
        crowds();
    }
}

// vm: -Xint -XX:-PrintWarnings
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** A StackOverflowError must not interrupt a lock between updating its state and recording its holder (JEP 270). */
public class LockAtStackLimit {
    static final ReentrantReadWriteLock[] locks = new ReentrantReadWriteLock[200];
    static int nextIndex;

    /** Each frame tries once, with a little more stack than its callee had. */
    static void lockWhileUnwinding() {
        try {
            lockWhileUnwinding();
        } catch (StackOverflowError error) {
            // The next statement is the retry.
        }
        if (nextIndex < locks.length) locks[nextIndex++].readLock().lock();
    }

    public static void main(String[] arguments) throws InterruptedException {
        ReentrantReadWriteLock warmUpLock = new ReentrantReadWriteLock();
        Thread firstReader = new Thread(() -> {
            warmUpLock.readLock().lock();
            for (int index = 0; index < locks.length; index++) (locks[index] = new ReentrantReadWriteLock()).readLock().lock();
        });
        firstReader.start();
        firstReader.join();
        warmUpLock.readLock().lock();
        lockWhileUnwinding();
        int corruptCount = 0;
        for (ReentrantReadWriteLock lock : locks) corruptCount += lock.getReadLockCount() == 1 + lock.getReadHoldCount() ? 0 : 1;
        System.out.println("locks whose state and holders differ: " + corruptCount);
    }
}

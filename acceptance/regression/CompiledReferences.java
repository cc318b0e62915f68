// vm: -Xbatch
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** Compiled code sees a reference being cleared, and removes neither reference objects nor finalizable ones. */
public class CompiledReferences {
    static final Object REFERENT = new Object();
    static final int WARM_UP_COUNT = 20_000;

    static void spinOnGet(Reference<Object> reference) {
        while (reference.get() != null) {}
    }

    static void spinOnRefersTo(Reference<Object> reference) {
        while (reference.refersTo(REFERENT)) {}
    }

    static void clearWhileSpinning(Reference<Object> reference, Consumer<Reference<Object>> spin) throws InterruptedException {
        Thread spinner = new Thread(() -> spin.accept(reference));
        spinner.setDaemon(true);
        spinner.start();
        Thread.sleep(200);
        reference.clear();
        spinner.join(10_000);
        System.out.println(reference.getClass().getSimpleName() + " seen to be cleared: " + !spinner.isAlive());
    }

    static final class TaggedReference extends PhantomReference<Object> {
        int tag;
        TaggedReference(Object referent, ReferenceQueue<Object> queue) { super(referent, queue); }
    }

    static boolean awaitEnqueueing(ReferenceQueue<Object> queue, boolean collects) throws InterruptedException {
        if (!collects) return false;
        System.gc();
        return queue.remove(10_000) != null;
    }

    static boolean enqueueLocalReference(ReferenceQueue<Object> queue, boolean collects) throws InterruptedException {
        TaggedReference reference = new TaggedReference(new Object(), queue);
        boolean isEnqueued = awaitEnqueueing(queue, collects);
        Reference.reachabilityFence(reference);
        return isEnqueued;
    }

    static final CountDownLatch FINALIZED = new CountDownLatch(WARM_UP_COUNT);

    static class Counter { int count; }

    static final class FinalizableCounter extends Counter {
        @SuppressWarnings({"deprecation", "removal"})
        @Override protected void finalize() { FINALIZED.countDown(); }
    }

    static int useFinalizable() {
        return ++new FinalizableCounter().count;
    }

    public static void main(String[] arguments) throws InterruptedException {
        clearWhileSpinning(new WeakReference<>(REFERENT), CompiledReferences::spinOnGet);
        clearWhileSpinning(new SoftReference<>(REFERENT), CompiledReferences::spinOnGet);
        clearWhileSpinning(new PhantomReference<>(REFERENT, null), CompiledReferences::spinOnRefersTo);

        for (int call = 0; call < WARM_UP_COUNT; call++) enqueueLocalReference(null, false);
        System.out.println("enqueued: " + enqueueLocalReference(new ReferenceQueue<>(), true));

        for (int call = 0; call < WARM_UP_COUNT; call++) useFinalizable();
        for (int attempt = 0; attempt < 200 && FINALIZED.getCount() > 0; attempt++) {
            System.gc();
            Thread.sleep(50);
        }
        System.out.println("objects that were never finalized: " + FINALIZED.getCount());
    }
}

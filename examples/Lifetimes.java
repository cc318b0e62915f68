import java.lang.ref.WeakReference;

/** An object lives while a root leads to it. A static field is one for good, and a local until its frame is popped. */
public class Lifetimes {
    static final Object SETTINGS = new Object();

    static WeakReference<Object> serve() {
        Object request = new Object();
        return new WeakReference<>(request);
    }

    public static void main(String[] args) {
        WeakReference<Object> settings = new WeakReference<>(SETTINGS), request = serve();
        System.gc();
        System.out.println("the static's object is " + (settings.get() == null ? "gone" : "alive"));
        System.out.println("the local's object is " + (request.get() == null ? "gone" : "alive"));
    }
}

// A class that overrides an inlined method is loaded while compiled frames wait in calls of each type, or loop in other threads.
public class Invalidation {
    static class A { int value() { return 1; } }
    static class B { int value() { return 1; } }
    static class C { int value() { return 1; } }
    static class D { int value() { return 1; } }
    static class E { int value() { return 1; } }
    static class F { boolean goesOn() { return true; } }
    static abstract class G { abstract int value(); }
    static class OnlyG extends G { int value() { return 1; } }
    static abstract class BetweenG extends OnlyG { int value() { return 7; } }
    static class NewA extends A { int value() { return 2; } }
    static class NewB extends B { int value() { return 3; } }
    static class NewC extends C { int value() { return 4; } }
    static class NewD extends D { int value() { return 5; } }
    static class NewE extends E { int value() { return 6; } }
    static class NewF extends F { boolean goesOn() { return false; } }
    static class NewG extends BetweenG {}

    static A a = new A();
    static B b = new B();
    static C c = new C();
    static D d = new D();
    static E e = new E();
    static volatile F f = new F();
    static G g = new OnlyG();
    static String wanted;
    static final RuntimeException FAILURE = new RuntimeException();

    /** It recurs, so that some call stays a call. */
    static void load(int depth) throws Exception {
        if (depth > 0) { load(depth - 1); return; }
        if (wanted == null) return;
        Object made = Class.forName("Invalidation$New" + wanted).getDeclaredConstructor().newInstance();
        if (made instanceof A it) a = it;
        if (made instanceof B it) b = it;
        if (made instanceof C it) c = it;
        if (made instanceof D it) d = it;
        if (made instanceof E it) e = it;
        if (made instanceof F it) f = it;
        if (made instanceof G it) g = it;
        System.gc();
    }

    static double real(int depth) throws Exception { if (depth > 0) return real(depth - 1) + 0.25; load(0); return -1.5; }

    static int[] object(int depth) throws Exception { if (depth > 0) return object(depth - 1); load(0); return new int[] {42}; }

    static void fail(int depth) throws Exception { if (depth > 0) fail(depth - 1); load(0); throw FAILURE; }

    static int afterVoid() throws Exception { int[] kept = {a.value()}; load(4); return kept[0] * 10 + a.value(); }

    static double afterDouble() throws Exception { return b.value() * 100 + real(4) * b.value(); }

    static synchronized int afterObject() throws Exception { return c.value() + object(4)[0] * c.value(); }

    static int afterThrow() throws Exception {
        int first = d.value();
        try { fail(4); return 0; } catch (RuntimeException x) { return first * 10 + d.value(); }
    }

    static long deep(int depth) throws Exception {
        if (depth == 0) { load(0); return 0; }
        return e.value() + deep(depth - 1) * 3 + e.value() + g.value();
    }

    static double all() throws Exception { return afterVoid() + afterDouble() + afterObject() + afterThrow() + deep(6); }

    static double warm() throws Exception {
        wanted = null;
        double sum = 0;
        for (int i = 0; i < 30_000; i++) sum += all();
        return sum;
    }

    public static void main(String[] args) throws Exception {
        System.out.println(warm());
        System.out.println(warm());
        wanted = "A"; System.out.println(afterVoid());
        wanted = "B"; System.out.println(afterDouble());
        wanted = "C"; System.out.println(afterObject() + " " + Thread.holdsLock(Invalidation.class));
        wanted = "D"; System.out.println(afterThrow());
        wanted = "E"; System.out.println(deep(30));
        System.out.println(warm());
        wanted = "G"; System.out.println(deep(30));
        Thread spinner = new Thread(() -> { while (f.goesOn()) {} });
        spinner.start();
        Thread.sleep(100);
        wanted = "F"; load(0);
        spinner.join();
        System.out.println(warm());
    }
}

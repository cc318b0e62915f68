import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;
import static java.lang.foreign.FunctionDescriptor.*;
import static java.lang.foreign.MemoryLayout.structLayout;
import static java.lang.foreign.ValueLayout.*;

public class Crossings {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.global();
    static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    static SymbolLookup library;

    static MethodHandle c(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(library.find(name).orElseThrow(), type, options);
    }
    static MemorySegment stub(IntUnaryOperator body, Arena arena) throws Exception {
        MethodHandle apply = LOOKUP.bind(body, "applyAsInt", MethodType.methodType(int.class, int.class));
        return LINKER.upcallStub(apply, of(JAVA_INT, JAVA_INT), arena);
    }
    static String hex(MemorySegment segment) { return HexFormat.of().formatHex(segment.toArray(JAVA_BYTE)); }
    static MemorySegment echo(MemorySegment value) {
        System.out.print(hex(value) + " ");
        return ARENA.allocate(value.byteSize(), 8).copyFrom(value);
    }
    static double show(Object... values) { System.out.println(Arrays.toString(values)); System.gc(); return 7; }

    static void relay(String name, MemoryLayout... fields) throws Throwable {
        StructLayout layout = structLayout(fields);
        MemorySegment value = ARENA.allocate(layout.byteSize(), 8);
        for (int i = 0; i < value.byteSize(); i++) value.set(JAVA_BYTE, i, (byte) (0x30 + i));
        FunctionDescriptor type = of(layout, layout);
        MemorySegment echo = LINKER.upcallStub(LOOKUP.findStatic(Crossings.class, "echo", type.toMethodType()), type, ARENA);
        System.out.println(hex((MemorySegment) c("relay_" + name, of(layout, layout, ADDRESS)).invoke(ARENA, value, echo)));
    }

    static void manyArguments() throws Throwable {
        FunctionDescriptor type = of(JAVA_DOUBLE, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_BOOLEAN, JAVA_INT, JAVA_LONG, JAVA_FLOAT, JAVA_DOUBLE,
            JAVA_BYTE, JAVA_SHORT, JAVA_LONG, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_FLOAT, JAVA_FLOAT, JAVA_DOUBLE);
        MethodHandle show = LOOKUP.findStatic(Crossings.class, "show", MethodType.methodType(double.class, Object[].class));
        System.out.println(c("many", type.insertArgumentLayouts(0, ADDRESS)).invoke(LINKER.upcallStub(show.asType(type.toMethodType()), type, ARENA),
            (byte) -1, (short) -2, 'c', true, -5, -6L << 40, 7.5f, 8.5, (byte) -9, (short) -10, 11L, 12.0, 13.0, 14.0, 15.0, 16.0, 17f, 18f, 19.0));
        for (int pairs : new int[] {0, 1, 30}) {
            FunctionDescriptor sum = of(JAVA_DOUBLE, JAVA_INT);
            List<Object> arguments = new ArrayList<>(List.of(pairs));
            for (long i = 1; i <= pairs; i++) { sum = sum.appendArgumentLayouts(JAVA_LONG, JAVA_DOUBLE); arguments.add(-i); arguments.add(i / 4.0); }
            System.out.println(c("sum", sum, Linker.Option.firstVariadicArg(1)).invokeWithArguments(arguments));
        }
    }

    static void manyStubs(MethodHandle recurse) throws Throwable {
        for (int round = 0; round < 2; round++) try (Arena arena = Arena.ofConfined()) {
            List<MemorySegment> stubs = new ArrayList<>();
            for (int i = 0; i < 300; i++) { int factor = i + round; stubs.add(stub(n -> n * factor, arena)); }
            System.gc();
            int hash = 0;
            for (MemorySegment stub : stubs) hash = 31 * hash + (int) recurse.invokeExact(stub, 3);
            System.out.println(hash);
        }
    }

    public static void main(String[] args) throws Throwable {
        library = SymbolLookup.libraryLookup(Path.of(args[0]), ARENA);
        MethodHandle recurse = c("recurse", of(JAVA_INT, ADDRESS, JAVA_INT));
        if (List.of(args).contains("exit")) c("on_threads", ofVoid(ADDRESS, JAVA_INT)).invoke(stub(n -> { System.exit(7); return 0; }, ARENA), 1);
        if (List.of(args).contains("throw")) recurse.invoke(stub(n -> { throw new IllegalStateException("from Java"); }, ARENA), 0);

        relay("LL", JAVA_LONG, JAVA_LONG);
        relay("DD", JAVA_DOUBLE, JAVA_DOUBLE);
        relay("LD", JAVA_LONG, JAVA_DOUBLE);
        relay("DL", JAVA_DOUBLE, JAVA_LONG);
        relay("FFF", JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT);
        relay("BBB", JAVA_BYTE, JAVA_BYTE, JAVA_BYTE);
        relay("Big", JAVA_LONG, JAVA_DOUBLE, JAVA_LONG);
        manyArguments();
        manyStubs(recurse);

        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        MethodHandle fail = c("fail", of(structLayout(JAVA_DOUBLE, JAVA_DOUBLE), JAVA_INT), Linker.Option.captureCallState("errno"));
        System.out.println(hex((MemorySegment) fail.invoke(ARENA, state, 42)) + " errno " + state.get(JAVA_INT, 0));

        MemorySegment[] self = new MemorySegment[1];
        self[0] = stub(depth -> {
            if (depth == 0) return (int) Arrays.stream(new Throwable().getStackTrace()).filter(frame -> !frame.getClassName().startsWith("Crossings")).count();
            try { return (int) recurse.invokeExact(self[0], depth - 1); } catch (Throwable e) { throw new AssertionError(e); }
        }, ARENA);
        System.out.println("nested " + recurse.invoke(self[0], 40));

        // C's frames pin a virtual thread to its carrier.
        MemorySegment sleeper = stub(n -> { java.util.concurrent.locks.LockSupport.parkNanos(1_000_000); Thread.yield(); return Thread.currentThread().isVirtual() ? n : -1; }, ARENA);
        Thread.ofVirtual().start(() -> {
            try { System.out.println("virtual " + recurse.invoke(sleeper, 5)); } catch (Throwable e) { throw new AssertionError(e); }
        }).join();

        Map<Thread, Integer> guests = new ConcurrentHashMap<>();
        c("on_threads", ofVoid(ADDRESS, JAVA_INT)).invoke(stub(n -> { System.gc(); return guests.merge(Thread.currentThread(), n, Integer::sum); }, ARENA), 3);
        guests.forEach((thread, sum) -> System.out.println(sum + " " + thread.isDaemon() + " " + thread.getState()));
    }
}

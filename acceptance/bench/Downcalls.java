// Times calls to C through java.lang.foreign, and sorting with a comparison that C calls back.
// since: 25
// vm: --enable-native-access=ALL-UNNAMED
// args: 1000
// args-jit: 40000
import java.lang.foreign.*;
import java.lang.invoke.*;
import static java.lang.foreign.FunctionDescriptor.*;
import static java.lang.foreign.ValueLayout.*;

public class Downcalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle ABS = c("abs", of(JAVA_INT, JAVA_INT)), STRLEN = c("strlen", of(JAVA_LONG, ADDRESS)),
        QSORT = c("qsort", ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    static MethodHandle c(String name, FunctionDescriptor type) { return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type); }
    static int compare(MemorySegment a, MemorySegment b) { return Integer.compare(a.get(JAVA_INT, 0), b.get(JAVA_INT, 0)); }

    public static void main(String[] args) throws Throwable {
        Arena arena = Arena.ofConfined();
        FunctionDescriptor type = of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));
        MemorySegment compare = LINKER.upcallStub(MethodHandles.lookup().findStatic(Downcalls.class, "compare", type.toMethodType()), type, arena);
        MemorySegment text = arena.allocateFrom("foreign"), numbers = arena.allocate(JAVA_INT, 16);
        long sum = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            for (int i = 0; i < 500; i++) sum += (int) ABS.invokeExact(i - round) + (long) STRLEN.invokeExact(text);
            for (int i = 0; i < 16; i++) numbers.setAtIndex(JAVA_INT, i, round * i * 31 % 97);
            QSORT.invokeExact(numbers, 16L, 4L, compare);
            sum += numbers.getAtIndex(JAVA_INT, 8);
        }
        System.out.println(sum);
    }
}

// until: 17
// vm: --add-modules jdk.incubator.foreign --enable-native-access=ALL-UNNAMED
// javac: --add-modules jdk.incubator.foreign
// JDK 17's CLinker: register and stack arguments, variadic calls, structure results, and upcalls.
import static java.lang.invoke.MethodType.methodType;
import static jdk.incubator.foreign.CLinker.*;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;
import jdk.incubator.foreign.*;

public class IncubatorLinker {
    static final CLinker LINKER = CLinker.getInstance();

    static MethodHandle linkFunction(String name, MethodType type, FunctionDescriptor descriptor) {
        return LINKER.downcallHandle(CLinker.systemLookup().lookup(name).orElseThrow(), type, descriptor);
    }

    static int compareInts(MemoryAddress left, MemoryAddress right) {
        System.gc();
        MemorySegment memory = MemorySegment.globalNativeSegment();
        return MemoryAccess.getIntAtOffset(memory, left.toRawLongValue()) - MemoryAccess.getIntAtOffset(memory, right.toRawLongValue());
    }

    static double printNumbers(long[] longs, double[] doubles) {
        System.out.println(Arrays.toString(longs) + " " + Arrays.toString(doubles));
        return doubles[9];
    }

    public static void main(String[] arguments) throws Throwable {
        try (ResourceScope scope = ResourceScope.newConfinedScope()) {
            SegmentAllocator allocator = SegmentAllocator.ofScope(scope);
            MethodHandle strlen = linkFunction("strlen", methodType(long.class, MemoryAddress.class), FunctionDescriptor.of(C_LONG, C_POINTER));
            System.out.println((long) strlen.invokeExact(toCString("cortado", scope).address()));

            MethodHandle ldiv = linkFunction("ldiv", methodType(MemorySegment.class, long.class, long.class),
                FunctionDescriptor.of(MemoryLayout.structLayout(C_LONG, C_LONG), C_LONG, C_LONG));
            System.out.println(Arrays.toString(((MemorySegment) ldiv.invokeExact(allocator, 47L, 5L)).toLongArray()));

            MemorySegment text = allocator.allocate(64);
            MethodHandle sprintf = linkFunction("sprintf", methodType(int.class, MemoryAddress.class, MemoryAddress.class, double.class, int.class),
                FunctionDescriptor.of(C_INT, C_POINTER, C_POINTER, asVarArg(C_DOUBLE), asVarArg(C_INT)));
            System.out.println((int) sprintf.invokeExact(text.address(), toCString("%.2f %d", scope).address(), 2.5, -7) + " " + toJavaString(text));

            MethodHandle comparator = MethodHandles.lookup().findStatic(IncubatorLinker.class, "compareInts", methodType(int.class, MemoryAddress.class, MemoryAddress.class));
            MemorySegment numbers = allocator.allocateArray(C_INT, new int[] {3, 1, 4, 1, 5});
            linkFunction("qsort", methodType(void.class, MemoryAddress.class, long.class, long.class, MemoryAddress.class), FunctionDescriptor.ofVoid(C_POINTER, C_LONG, C_LONG, C_POINTER))
                .invokeExact(numbers.address(), 5L, 4L, LINKER.upcallStub(comparator, FunctionDescriptor.of(C_INT, C_POINTER, C_POINTER), scope));
            System.out.println(Arrays.toString(numbers.toIntArray()));

            MethodHandle printer = MethodHandles.lookup().findStatic(IncubatorLinker.class, "printNumbers", methodType(double.class, long[].class, double[].class))
                .asCollector(1, double[].class, 10).asCollector(0, long[].class, 8);
            FunctionDescriptor descriptor = FunctionDescriptor.of(C_DOUBLE, Collections.nCopies(8, C_LONG).toArray(MemoryLayout[]::new))
                .withAppendedArgumentLayouts(Collections.nCopies(10, C_DOUBLE).toArray(MemoryLayout[]::new));
            System.out.println(LINKER.downcallHandle(LINKER.upcallStub(printer, descriptor, scope), printer.type(), descriptor)
                .invoke(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9));
        }
    }
}

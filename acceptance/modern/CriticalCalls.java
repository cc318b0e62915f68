// Checks critical downcalls, which are given addresses in the heap, while another thread keeps the collector moving objects.
// since: 25
// vm: --enable-native-access=ALL-UNNAMED -Xmn2m
import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import static java.lang.foreign.FunctionDescriptor.*;
import static java.lang.foreign.ValueLayout.*;

public class CriticalCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final Linker.Option HEAP = Linker.Option.critical(true);
    static volatile Object garbage;
    static MethodHandle c(String name, FunctionDescriptor type, Linker.Option... options) { return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options); }

    public static void main(String[] args) throws Throwable {
        Thread.ofPlatform().daemon().start(() -> { while (true) garbage = new byte[1000]; });
        MethodHandle copy = c("memcpy", ofVoid(ADDRESS, ADDRESS, JAVA_LONG), HEAP);
        MemorySegment outside = Arena.global().allocate(4000);
        long hash = 0;
        for (int round = 0; round < 20_000; round++) {
            int[] from = new int[1000], to = new int[1000];
            from[999] = round;
            copy.invokeExact(outside, MemorySegment.ofArray(from).asSlice(4), 3996L);
            copy.invokeExact(MemorySegment.ofArray(to), outside, 3996L);
            hash = 31 * hash + to[998];
        }
        System.out.println(hash);
        System.out.println(c("abs", of(JAVA_INT, JAVA_INT), Linker.Option.critical(false)).invoke(-4));

        int[] state = new int[2];
        MethodHandle chdir = c("chdir", of(JAVA_INT, ADDRESS), HEAP, Linker.Option.captureCallState("errno"));
        System.out.println(chdir.invoke(MemorySegment.ofArray(state).asSlice(4), MemorySegment.ofArray("absent\0".getBytes())) + " " + Arrays.toString(state));

        byte[] text = new byte[16];
        MemorySegment word = MemorySegment.ofArray("abc\0".getBytes());
        c("sprintf", of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS), HEAP, Linker.Option.firstVariadicArg(2)).invoke(
            MemorySegment.ofArray(text), MemorySegment.ofArray("%s%s%s%s%s%s\0".getBytes()), word, word, word.asSlice(3), word, word.asSlice(1), word.asSlice(2));
        System.out.println(new String(text).trim());
        try { c("strlen", of(JAVA_LONG, ADDRESS)).invoke(word); } catch (IllegalArgumentException e) { System.out.println("refused"); }
    }
}

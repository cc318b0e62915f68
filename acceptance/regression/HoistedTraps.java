// vm: -Xbatch
/** No operation that can trap may move above its check, even if scalar replacement makes that check constant. */
public class HoistedTraps {
    static final class Holder { long divisor; Object object; }
    static class Node { int[] values = {1, 2}; }
    static final class Leaf extends Node {}
    /** Read as a Node's array, the field is a reference far outside the heap. */
    static final class Bits { int bits = -9; }

    static Object published;

    static long takeRemainder(int[] inputs, boolean unused) {
        Holder holder = new Holder();
        long sum = 0;
        for (int input : inputs) {
            if (input < 0) break;
            sum += inputs.length % holder.divisor;
        }
        return sum;
    }

    static long testClassOfNull(int[] inputs, boolean unused) {
        Holder holder = new Holder();
        long sum = 0;
        for (int input : inputs) {
            if (input < 0) break;
            sum += holder.object.getClass() == Leaf.class ? 1 : 2;
        }
        return sum;
    }

    static long castKnownObject(int[] inputs, boolean isNode) {
        if (isNode) return sumLengths(inputs, new Leaf()) + sumLengths(inputs, new Node());
        return sumLengths(inputs, new Bits());
    }

    static long sumLengths(int[] inputs, Object object) {
        Holder holder = new Holder();
        published = holder.object = object;
        long sum = 0;
        for (int input : inputs) {
            if (input < 0) break;
            sum += ((Node) holder.object).values.length;
        }
        return sum;
    }

    static final Object[][] ARRAYS = {new Object[] {new Bits()}, new Node[] {new Node()}, new Leaf[] {new Leaf()}};

    /** The element's type follows only from the test of its array. */
    static long useElementOfTestedArray(int[] inputs, boolean isNode) {
        Object[] array = ARRAYS[isNode ? 1 + (inputs[0] >>> 31) : 0];
        long sum = 0;
        for (int input : inputs) {
            if (array[0] == null || !(array instanceof Node[])) break;
            sum += ((Node[]) array)[0].values.length;
        }
        return sum;
    }

    interface Kernel { long run(int[] inputs, boolean flag); }

    public static void main(String[] arguments) {
        int[][] inputs = {{-1}, {1, 1, 1}};
        Kernel[] kernels = {
            HoistedTraps::takeRemainder, HoistedTraps::testClassOfNull, HoistedTraps::castKnownObject,
            HoistedTraps::useElementOfTestedArray,
        };
        for (Kernel kernel : kernels) {
            long sum = 0, exceptionCount = 0;
            for (int call = 0; call < 40_000; call++) {
                try {
                    sum += kernel.run(inputs[call & 1], (call & 2) == 0);
                } catch (RuntimeException error) {
                    exceptionCount++;
                }
            }
            System.out.println(sum + " " + exceptionCount);
        }
    }
}

// Checks that the incubating vector API computes.
// vm: --add-modules jdk.incubator.vector
// javac: --add-modules jdk.incubator.vector
// until: 17
import jdk.incubator.vector.*;

public class Vectors {
    public static void main(String[] args) {
        IntVector vector = IntVector.fromArray(IntVector.SPECIES_128, new int[] {1, 2, 3, 4}, 0);
        System.out.println(vector.mul(vector) + " " + vector.reduceLanes(VectorOperators.ADD) + " " + (IntVector.SPECIES_PREFERRED.length() >= 2));
    }
}

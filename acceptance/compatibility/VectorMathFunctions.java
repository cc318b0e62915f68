// On JDK 25 a lane-wise sine asks the VM for the processor's features.
// vm: --add-modules jdk.incubator.vector
// javac: --add-modules jdk.incubator.vector
import jdk.incubator.vector.DoubleVector;
import jdk.incubator.vector.VectorOperators;

public class VectorMathFunctions {
    public static void main(String[] arguments) {
        DoubleVector angles = DoubleVector.broadcast(DoubleVector.SPECIES_128, 1.0);
        System.out.printf("%.6f%n", angles.lanewise(VectorOperators.SIN).lane(1));
        System.out.printf("%.6f%n", angles.lanewise(VectorOperators.POW, angles).lane(0));
    }
}

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/** Math.sin, cos and tan stay within their error bound next to multiples of pi/2, where angle reduction cancels most bits. */
public class LargeAngles {
    static final MathContext PRECISION = new MathContext(700);

    static BigDecimal computeArctangentOfInverse(int denominator) {
        BigDecimal sum = BigDecimal.ZERO, power = BigDecimal.ONE.divide(new BigDecimal(denominator), PRECISION);
        for (int index = 1; index < 1100; index += 2) {
            sum = sum.add(power.divide(new BigDecimal(index), PRECISION), PRECISION);
            power = power.divide(new BigDecimal(-denominator * denominator), PRECISION);
        }
        return sum;
    }

    static boolean isClose(double actual, double expected) {
        return Math.abs(actual - expected) <= 2 * Math.ulp(expected);
    }

    public static void main(String[] arguments) {
        BigDecimal halfPi = computeArctangentOfInverse(5).multiply(new BigDecimal(8))
                .subtract(computeArctangentOfInverse(239).multiply(new BigDecimal(2)));
        int angleCount = 0, errorCount = 0;
        for (int exponent = -50; exponent < 970; exponent += 3) {
            // Each convergent's denominator q of 2^exponent / (pi/2) makes q * 2^exponent nearly a multiple of pi/2.
            BigDecimal remainder = new BigDecimal(Math.scalb(1.0, exponent)).divide(halfPi, PRECISION).remainder(BigDecimal.ONE);
            for (double previous = 0, current = 1; current < 0x1p53; angleCount++) {
                double angle = Math.scalb(current, exponent);
                boolean isAccurate = isClose(Math.sin(angle), StrictMath.sin(angle)) && isClose(Math.cos(angle), StrictMath.cos(angle))
                        && isClose(Math.tan(angle), StrictMath.tan(angle));
                errorCount += isAccurate ? 0 : 1;
                BigDecimal inverse = BigDecimal.ONE.divide(remainder, 70, RoundingMode.DOWN);
                BigDecimal term = inverse.setScale(0, RoundingMode.DOWN);
                remainder = inverse.subtract(term);
                double next = term.doubleValue() * current + previous;
                previous = current;
                current = next;
            }
        }
        System.out.println(errorCount + " errors in " + angleCount + " angles");
    }
}

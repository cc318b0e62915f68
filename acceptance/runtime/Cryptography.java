// The hashes, checksums, ciphers, codes and long products that a VM may replace with its own code, fed in pieces of
// many sizes, from many offsets, and in place.
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.*;
import java.security.spec.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;

public class Cryptography {
    static final Random RANDOM = new Random(7);
    static final Map<String, Long> RESULTS = new TreeMap<>();

    interface Sink {
        void take(int from, int length) throws Exception;
    }

    static void note(String name, Object... values) {
        RESULTS.merge(name, (long) Arrays.deepHashCode(values), (old, next) -> old * 1_000_003 + next);
    }

    static Object outcome(Callable<Object> work) {
        try {
            return work.call();
        } catch (Exception e) {
            return e.getClass().getName();
        }
    }

    /** Runs of ones and of zeros make sums carry. */
    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        switch (RANDOM.nextInt(8)) {
            case 0 -> Arrays.fill(bytes, (byte) -1);
            case 1, 2 -> Arrays.fill(bytes, RANDOM.nextInt(length + 1), length, (byte) -RANDOM.nextInt(2));
            default -> {}
        }
        return bytes;
    }

    static int size(int bits) {
        return RANDOM.nextInt(2 << RANDOM.nextInt(bits));
    }

    static ByteBuffer buffer(int capacity) {
        int skipped = RANDOM.nextInt(20);
        ByteBuffer whole = RANDOM.nextBoolean() ? ByteBuffer.allocate(skipped + capacity) : ByteBuffer.allocateDirect(skipped + capacity);
        return whole.position(skipped).slice();
    }

    static void inPieces(int total, Sink sink) throws Exception {
        for (int from = 0, length; from < total; from += length) {
            length = Math.min(total - from, size(12));
            sink.take(from, length);
        }
    }

    static void digest(String name) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(name);
        byte[] data = bytes(size(12));
        inPieces(data.length, (from, length) -> digest.update(data, from, length));
        MessageDigest copy = (MessageDigest) digest.clone();
        note(name, digest.digest(), copy.digest(data), digest.digest(data));
    }

    static void checksum(Checksum sum, int bits) throws Exception {
        byte[] data = bytes(size(bits));
        inPieces(data.length, (from, length) -> {
            sum.update(data, from, length);
            sum.update(RANDOM.nextInt());
        });
        sum.update(data);
        sum.update(buffer(data.length).put(data).position(size(3) % (data.length + 1)));
        note(sum.getClass().getSimpleName(), sum.getValue(), outcome(() -> {
            sum.update(data, size(4) - 2, data.length - size(4));
            return sum.getValue();
        }));
    }

    static AlgorithmParameterSpec parameters(String name) {
        // Trailing ones make a counter carry, and sometimes wrap.
        byte[] start = bytes(name.startsWith("DES") ? 8 : name.startsWith("ChaCha") ? 12 : 16);
        Arrays.fill(start, RANDOM.nextInt(start.length), start.length, (byte) -1);
        start[start.length - 1] -= size(6);
        return name.contains("ECB") ? null
                : name.contains("GCM") ? new GCMParameterSpec(128, start, 0, 12 + RANDOM.nextInt(5))
                : name.equals("ChaCha20") ? new ChaCha20ParameterSpec(start, RANDOM.nextBoolean() ? -size(6) : RANDOM.nextInt())
                : new IvParameterSpec(start);
    }

    /** Passes `input` through `cipher`: at once, in pieces, between buffers, or within one array. */
    static byte[] transform(Cipher cipher, byte[] input) throws Exception {
        int room = cipher.getOutputSize(input.length) + 16;
        switch (RANDOM.nextInt(4)) {
            case 0:
                return cipher.doFinal(input);
            case 1:
                byte[] pieces = new byte[room];
                int[] end = {0};
                inPieces(input.length, (from, length) -> end[0] += cipher.update(input, from, length, pieces, end[0]));
                return Arrays.copyOf(pieces, end[0] + cipher.doFinal(pieces, end[0]));
            case 2:
                ByteBuffer output = buffer(room);
                byte[] result = new byte[cipher.doFinal(buffer(input.length).put(input).flip(), output)];
                output.flip().get(result);
                return result;
            default:
                // ChaCha20 spoils its input if it writes ahead of it.
                int from = size(8), to = RANDOM.nextBoolean() ? from : size(8);
                to = cipher.getAlgorithm().startsWith("ChaCha") ? Math.min(from, to) : to;
                byte[] shared = new byte[256 + room + input.length];
                System.arraycopy(input, 0, shared, from, input.length);
                return Arrays.copyOfRange(shared, to, to + cipher.doFinal(shared, from, input.length, shared, to));
        }
    }

    static void cipher(String name, int length) throws Exception {
        String algorithm = name.split("[/-]")[0];
        int keyLength = algorithm.equals("AES") ? 16 + 8 * RANDOM.nextInt(3) : algorithm.equals("ChaCha20") ? 32 : 24;
        Key key = new SecretKeySpec(bytes(keyLength), algorithm);
        AlgorithmParameterSpec parameters = parameters(name);
        boolean isSealed = name.contains("GCM") || name.contains("Poly");
        byte[] plain = bytes(name.contains("CTS") ? 16 + length : length), header = bytes(size(9)), data = plain;
        for (int mode : new int[] {Cipher.ENCRYPT_MODE, Cipher.DECRYPT_MODE}) {
            Cipher cipher = Cipher.getInstance(name);
            cipher.init(mode, key, parameters);
            if (isSealed) {
                inPieces(header.length, (from, count) -> cipher.updateAAD(header, from, count));
                if (mode == Cipher.DECRYPT_MODE && RANDOM.nextInt(4) == 0) {
                    byte[] damaged = data;
                    damaged[RANDOM.nextInt(damaged.length)] ^= 1;
                    note(name, outcome(() -> cipher.doFinal(damaged)));
                    return;
                }
            }
            note(name, data = transform(cipher, data));
        }
        if (!Arrays.equals(plain, data)) {
            throw new AssertionError(name + " did not give the text back");
        }
    }

    static void base64() {
        List<Base64.Encoder> encoders = List.of(Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(),
                Base64.getMimeEncoder(), Base64.getMimeEncoder(size(8), new byte[] {'\n'}));
        byte[] data = bytes(size(RANDOM.nextInt(20) == 0 ? 17 : 11));
        for (Base64.Encoder encoder : encoders) {
            byte[] text = encoder.encode(data), roomy = bytes(text.length + size(6));
            note("Base64 encode", text, encoder.encode(data, roomy), roomy, encoder.encode(ByteBuffer.wrap(data).position(data.length / 3)).array());
            if (text.length > 0 && RANDOM.nextBoolean()) {
                text[RANDOM.nextInt(text.length)] = (byte) RANDOM.nextInt();
            }
            for (Base64.Decoder decoder : List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder())) {
                byte[] target = new byte[data.length + 2], same = text.clone();
                note("Base64 decode", outcome(() -> decoder.decode(text)),
                        outcome(() -> new Object[] {decoder.decode(text, target), target}),
                        outcome(() -> Arrays.copyOf(same, decoder.decode(same, same))),
                        outcome(() -> decoder.decode(ByteBuffer.wrap(text).position(text.length / 8 * 4))));
            }
        }
    }

    static void numbers() {
        BigInteger x = new BigInteger(1, bytes(size(10))), y = new BigInteger(1, bytes(size(10)));
        BigInteger modulus = new BigInteger(1, bytes(size(9))).setBit(0), power = new BigInteger(1, bytes(size(4)));
        note("multiply", x.multiply(y), x.multiply(x), y.pow(3));
        note("modPow", x.modPow(power, modulus), modulus.subtract(BigInteger.ONE).modPow(power, modulus), y.modPow(power, modulus.shiftLeft(size(7))));
    }

    /** Making such a key squeezes many blocks from SHAKE. Before JDK 24 there is no such algorithm. */
    static byte[] latticeKey() throws Exception {
        SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
        seeded.setSeed(bytes(20));
        KeyPairGenerator generator = KeyPairGenerator.getInstance("ML-KEM");
        generator.initialize(new NamedParameterSpec("ML-KEM-768"), seeded);
        return generator.generateKeyPair().getPublic().getEncoded();
    }

    public static void main(String[] args) throws Exception {
        List<String> ciphers = List.of("AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "AES/CTS/NoPadding", "AES/CFB/NoPadding",
                "AES/CTR/NoPadding", "AES/GCM/NoPadding", "ChaCha20", "ChaCha20-Poly1305");
        for (int round = 0; round < (args.length > 0 ? Integer.parseInt(args[0]) : 200); round++) {
            for (String name : List.of("MD2", "MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA-512/256",
                    "SHA3-224", "SHA3-256", "SHA3-384", "SHA3-512")) {
                digest(name);
            }
            for (String name : ciphers) {
                cipher(name, round == 1 ? 300_000 + size(8) : size(13));
            }
            for (String name : List.of("DESede/ECB/PKCS5Padding", "DESede/CBC/PKCS5Padding", "DESede/CTR/NoPadding")) {
                cipher(name, size(7));
            }
            for (Checksum sum : List.of(new Adler32(), new CRC32(), new CRC32C())) {
                checksum(sum, 16);
            }
            base64();
            numbers();
        }
        note("ML-KEM", outcome(Cryptography::latticeKey));
        note("SHA3-256", MessageDigest.getInstance("SHA3-256").digest(bytes(1_100_000)));
        RESULTS.forEach((name, result) -> System.out.println(name + " " + result));
    }
}

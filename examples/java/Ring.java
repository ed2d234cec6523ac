import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.io.ByteArrayOutputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.List;

/**
 * Finds a key's server through libanyring and JNA. A ring never changes, and threads may share it.
 * Copy this class into your project.
 */
public final class Ring {
    /** From anyring.h. A size_t is a long, as on every 64-bit platform. */
    private static final class C {
        static final int OK = 0;
        static final int NO_NODE = -1;

        static {
            Native.register("anyring");
        }

        static native int anyring_ring_from_json(
                byte[] json, long len, PointerByReference out, PointerByReference error);

        static native long anyring_ring_node_count(Pointer ring);

        static native Pointer anyring_ring_node_name(Pointer ring, int index);

        static native int anyring_ring_get(Pointer ring, byte[] key, long len);

        static native int anyring_ring_get_packed32(
                Pointer ring, byte[] data, long len, int[] offsets, long count, int[] out);

        static native void anyring_ring_free(Pointer ring);

        static native Pointer anyring_error_message(Pointer error);

        static native void anyring_error_free(Pointer error);
    }

    private static final Cleaner CLEANER = Cleaner.create();

    private final Pointer handle;
    private final String[] names;

    private Ring(Pointer handle) {
        this.handle = handle;
        names = new String[(int) C.anyring_ring_node_count(handle)];
        Arrays.setAll(names, index -> C.anyring_ring_node_name(handle, index).getString(0, "UTF-8"));
        CLEANER.register(this, () -> C.anyring_ring_free(handle));
    }

    /** Builds the ring that a document describes. The garbage collector frees it. */
    public static Ring fromJson(String document) {
        byte[] json = document.getBytes(UTF_8);
        PointerByReference ring = new PointerByReference();
        PointerByReference error = new PointerByReference();
        if (C.anyring_ring_from_json(json, json.length, ring, error) != C.OK) {
            String message = C.anyring_error_message(error.getValue()).getString(0, "UTF-8");
            C.anyring_error_free(error.getValue());
            throw new IllegalArgumentException(message);
        }
        return new Ring(ring.getValue());
    }

    /** The name of the key's node, or null if it has none. */
    public String get(String key) {
        byte[] bytes = key.getBytes(UTF_8);
        int index = C.anyring_ring_get(handle, bytes, bytes.length);
        Reference.reachabilityFence(this);
        return name(index);
    }

    /** The same for each key, in one call into the library. */
    public List<String> getMany(List<String> keys) {
        ByteArrayOutputStream data = new ByteArrayOutputStream();
        int[] offsets = new int[keys.size() + 1];
        int count = 0;
        for (String key : keys) {
            data.writeBytes(key.getBytes(UTF_8));
            offsets[++count] = data.size();
        }
        int[] indices = new int[count];
        int status =
                C.anyring_ring_get_packed32(
                        handle, data.toByteArray(), data.size(), offsets, count, indices);
        Reference.reachabilityFence(this);
        if (status != C.OK) {
            throw new IllegalStateException("libanyring gave the status " + status);
        }
        return Arrays.stream(indices).mapToObj(this::name).toList();
    }

    private String name(int index) {
        return index == C.NO_NODE ? null : names[index];
    }
}

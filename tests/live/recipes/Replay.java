import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/** Prints the name of each key's node in hex. tests/replays.py describes the input. */
public class Replay {
    public static void main(String[] arguments) throws IOException {
        HexFormat hex = HexFormat.of();
        for (String line : new String(System.in.readAllBytes(), UTF_8).split("\n")) {
            String[] fields = line.split("\t", -1);
            Ring ring = Ring.fromJson(fields[0]);
            List<String> keys =
                    Arrays.stream(fields, 1, fields.length)
                            .map(spelled -> new String(hex.parseHex(spelled), UTF_8))
                            .toList();
            List<String> names = ring.getMany(keys);
            if (!names.equals(keys.stream().map(ring::get).toList())
                    || !ring.getMany(List.of()).isEmpty()) {
                throw new AssertionError("get and getMany differ");
            }
            StringBuilder answer = new StringBuilder();
            for (String name : names) {
                answer.append(name == null ? "" : hex.formatHex(name.getBytes(UTF_8))).append(',');
            }
            System.out.println(answer);
        }
    }
}

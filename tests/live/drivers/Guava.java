import com.google.common.hash.Hashing;
import java.io.BufferedReader;
import java.io.InputStreamReader;

/** Given a number of buckets, prints the bucket of each unsigned key on standard input. */
public class Guava {
  public static void main(String[] arguments) throws Exception {
    int buckets = Integer.parseInt(arguments[0]);
    BufferedReader keys = new BufferedReader(new InputStreamReader(System.in));
    for (String key; (key = keys.readLine()) != null; ) {
      System.out.println(Hashing.consistentHash(Long.parseUnsignedLong(key), buckets));
    }
  }
}

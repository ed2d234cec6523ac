import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import net.spy.memcached.DefaultHashAlgorithm;
import net.spy.memcached.FailureMode;
import net.spy.memcached.KetamaConnectionFactory;
import net.spy.memcached.KetamaNodeKeyFormatter.Format;
import net.spy.memcached.KetamaNodeLocator;
import net.spy.memcached.MemcachedConnection;
import net.spy.memcached.MemcachedNode;
import net.spy.memcached.NodeLocator;
import net.spy.memcached.ops.GetOperation;
import net.spy.memcached.ops.Operation;

/**
 * Prints the node on which spymemcached queues an operation for each key on standard input.
 * Arguments: whether to pass a weight map, the FailureMode, then
 * address:port:weight:live for each node.
 */
public class Spymemcached {
  public static void main(String[] arguments) throws Exception {
    List<MemcachedNode> nodes = new ArrayList<>();
    Map<InetSocketAddress, Integer> weights = new HashMap<>();
    for (int i = 2; i < arguments.length; i++) {
      String[] fields = arguments[i].split(":");
      InetSocketAddress address = new InetSocketAddress(fields[0], Integer.parseInt(fields[1]));
      nodes.add(standIn(address, Boolean.parseBoolean(fields[3])));
      if (Boolean.parseBoolean(arguments[0])) {
        weights.put(address, Integer.parseInt(fields[2]));
      }
    }
    KetamaConnectionFactory factory =
        new KetamaConnectionFactory() {
          @Override
          public NodeLocator createLocator(List<MemcachedNode> none) {
            return new KetamaNodeLocator(
                nodes, DefaultHashAlgorithm.KETAMA_HASH, Format.SPYMEMCACHED, weights);
          }
        };
    // It is given no addresses, so it connects to nothing; its failover code runs unchanged.
    var connection =
        new MemcachedConnection(
            1024, factory, List.of(), List.of(), FailureMode.valueOf(arguments[1]),
            factory.getOperationFactory()) {
          @Override
          public void run() {}

          @Override
          protected void addOperation(MemcachedNode node, Operation operation) {
            System.out.println(nodes.indexOf(node));
          }

          void route(String key) {
            Operation get = factory.getOperationFactory().get(key, ignoring());
            addOperation(key, get);
            if (get.isCancelled()) {
              System.out.println("null");
            }
          }
        };
    var keys = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    keys.lines().forEach(connection::route);
  }

  static GetOperation.Callback ignoring() {
    return (GetOperation.Callback)
        Proxy.newProxyInstance(
            GetOperation.class.getClassLoader(),
            new Class<?>[] {GetOperation.Callback.class},
            (self, method, arguments) -> null);
  }

  static MemcachedNode standIn(InetSocketAddress address, boolean live) {
    return (MemcachedNode)
        Proxy.newProxyInstance(
            MemcachedNode.class.getClassLoader(),
            new Class<?>[] {MemcachedNode.class},
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "getSocketAddress" -> address;
                  case "isActive" -> live;
                  case "equals" -> self == arguments[0];
                  case "hashCode" -> address.hashCode();
                  case "toString" -> address.toString();
                  default -> throw new UnsupportedOperationException(method.getName());
                });
  }
}

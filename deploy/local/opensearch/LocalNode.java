import java.nio.file.Path;
import java.util.List;
import org.opensearch.Version;
import org.opensearch.analysis.common.CommonAnalysisModulePlugin;
import org.opensearch.common.settings.Settings;
import org.opensearch.env.Environment;
import org.opensearch.node.Node;
import org.opensearch.plugins.PluginInfo;
import org.opensearch.transport.Netty4ModulePlugin;

/**
 * Runs an OpenSearch node in the directory that its argument names. OpenSearch's own main class
 * looks for plugins in an unpacked distribution, and only a subclass may load them from jars.
 */
public class LocalNode extends Node {
    LocalNode(Environment environment) {
        var transport = describePlugin(Netty4ModulePlugin.class);
        var analysis = describePlugin(CommonAnalysisModulePlugin.class);
        super(environment, List.of(transport, analysis), true);
    }

    private static PluginInfo describePlugin(Class<?> plugin) {
        String name = plugin.getName();
        return new PluginInfo(name, name, "1", Version.CURRENT, "25", name, List.of(), false);
    }

    public static void main(String[] arguments) throws Exception {
        Path directory = Path.of(arguments[0]);
        Path configFile = directory.resolve("opensearch.yml");
        Settings settings = Settings.builder().loadFromPath(configFile).build();
        new LocalNode(new Environment(settings, directory)).start();
        System.out.println("OpenSearch started");
        // The node's threads are daemons. Acknowledged writes are on disk, however it exits.
        Thread.currentThread().join();
    }
}

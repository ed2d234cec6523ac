"""Varnish's shard director. The VCL only reports its choice, so no backend is ever contacted."""

from servers import LOCALHOST, Server, free_port

from .common import as_indices, config_file, http_exchange, keyed_request, run

VCL = """
vcl 4.1;
import directors;
{backends}
sub vcl_init {{
    new pool = directors.shard();
    {additions}
    pool.reconfigure({points});
}}
sub vcl_recv {{
    return (synth(200));
}}
sub vcl_synth {{
    {answers}
    return (deliver);
}}
"""

# Compiling the VCL without optimisation halves the start-up time.
COMPILER = "cc_command=exec cc -pthread -fpic -shared -w -o %o %s"


def ask(case):
    port = free_port()
    alternatives = range(case["replicas"] or 1)
    with config_file(vcl(case, alternatives, port)) as path:
        state = path.with_name("state")
        command = ["varnishd", "-F", "-j", "none", "-f", path, "-n", state, "-l", "2m"]
        command += ["-a", f"{LOCALHOST}:{port}", "-T", f"{LOCALHOST}:{free_port()}"]
        command += ["-p", COMPILER, "-p", "thread_pools=1", "-p", "thread_pool_min=10"]
        with Server(command, port) as varnish:
            for name in case["down"]:
                run(["varnishadm", "-n", state, "-t", 30, "backend.set_health", name, "sick"])
            requests = [keyed_request(key) for key in case["keys"]]
            answers = [
                [response.headers[f"X-Alt-{alt}"] or None for alt in alternatives]
                for response in http_exchange(varnish, requests)
            ]
    return as_indices(case, answers if case["replicas"] else [each[0] for each in answers])


def vcl(case, alternatives, port):
    options = case["options"]
    backends, additions = [], []
    for node in case["nodes"]:
        backends.append(f'backend {node["name"]} {{ .host = "{LOCALHOST}"; .port = "{port}"; }}')
        ident = f', ident="{node["alias"]}"' if "alias" in node else ""
        additions.append(f"pool.add_backend({node['name']}{ident}, weight={node['weight']:.3f});")
    healthy = f", healthy={options['healthy'].upper()}" if "healthy" in options else ""
    answers = [
        f"set resp.http.X-Alt-{alt} = "
        f"pool.backend(by=KEY, key=pool.key(req.http.X-Key), alt={alt}{healthy}, resolve=NOW);"
        for alt in alternatives
    ]
    return VCL.format(
        backends="\n".join(backends),
        additions="\n".join(additions),
        points=f"replicas={options['points']}" if "points" in options else "",
        answers="\n".join(answers),
    )

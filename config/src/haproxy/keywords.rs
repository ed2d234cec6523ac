//! The keywords of HAProxy 1.8 to 3.4 that a backend may have, but for those that are honoured.
//! One that is in no list is refused, since it may move keys.

/// The starts of the lines that send a request to a server before the hash is consulted.
pub const OVERRIDES: [&[&str]; 9] = [
    &["appsession"],
    &["dispatch"],
    &["option", "http_proxy"],
    &["option", "transparent"],
    &["persist"],
    &["stick", "match"],
    &["stick", "on"],
    &["transparent"],
    &["use-server"],
];

/// Those that choose a backend, rewrite a request or check health are among these: a ring is asked
/// about the key that reaches the balancer, and is told which servers are down.
const HARMLESS: &str = "
    .alert .diag .notice .warning acl backlog bind bind-process block capture clitcpka-cnt
    clitcpka-idle clitcpka-intvl clitimeout compression contimeout crt declare default_backend
    description email-alert error-log-format errorfile errorfiles errorloc errorloc302 errorloc303
    external-check filter filter-sequence force-be-switch force-persist fullconn grace guid
    http-after-response http-check http-error http-request http-response http-reuse
    http-send-name-header id ignore-persist log log-format log-format-sd log-steps log-tag
    max-keep-alive-queue max-session-srv-conns maxconn mode monitor monitor-net monitor-uri
    quic-initial rate-limit redirect redisp redispatch reqadd reqallow reqdel reqdeny reqiallow
    reqidel reqideny reqipass reqirep reqitarpit reqpass reqrep reqtarpit retries retry-on rspadd
    rspdel rspdeny rspidel rspideny rspirep rsprep server-state-file-name source srvtcpka-cnt
    srvtcpka-idle srvtcpka-intvl srvtimeout ssl-f-use stats stick stick-table tcp-check tcp-request
    tcp-response timeout unique-id-format unique-id-header use-fcgi-app use_backend";

/// `prefer-last-server` does nothing under a hash, and `persist` needs a cookie or a stick rule.
const HARMLESS_OPTIONS: &str = "
    abortonclose accept-invalid-http-request accept-invalid-http-response
    accept-unsafe-violations-in-http-request accept-unsafe-violations-in-http-response checkcache
    clitcpka contstats disable-h2-upgrade dontlog-normal dontlognull external-check forceclose
    forwarded forwardfor h1-case-adjust-bogus-client h1-case-adjust-bogus-server
    http-buffer-request http-drop-request-trailers http-drop-response-trailers http-ignore-probes
    http-keep-alive http-no-delay http-pretend-keepalive http-restrict-req-hdr-names
    http-server-close http-tunnel http-use-htx http-use-proxy-header httpchk httpclose httplog
    httpslog idle-close-on-response independant-streams independent-streams ldap-check
    log-health-checks log-separate-errors logasap mysql-check nolinger originalto persist
    pgsql-check prefer-last-server redis-check redispatch smtpchk socket-stats splice-auto
    splice-request splice-response spop-check srvtcpka ssl-hello-chk tcp-check tcp-smart-accept
    tcp-smart-connect tcpka tcplog use-small-buffers";

const HARMLESS_SERVER_FLAGS: &str = "
    agent-check allow-0rtt check check-reuse-pool check-send-proxy check-sni-auto check-ssl
    check-via-socks4 force-sslv3 force-tlsv10 force-tlsv11 force-tlsv12 force-tlsv13 non-stick
    renegotiate send-proxy send-proxy-v2 send-proxy-v2-ssl send-proxy-v2-ssl-cn sni-auto ssl-reuse
    sslv3 stick strict-maxconn tfo tls-tickets tlsv10 tlsv11 tlsv12 tlsv13";

/// Each takes one value, which may well be a word such as `backup`, or a variable.
const HARMLESS_SERVER_SETTINGS: &str = "
    addr agent-addr agent-inter agent-port agent-send alpn ca-file cc check-alpn
    check-pool-conn-name check-proto check-sni ciphers ciphersuites client-sigalgs crl-file crt
    curves downinter error-limit fall fastinter healthcheck idle-ping init-state inter interface
    ktls log-bufsize log-proto max-reuse maxconn maxqueue minconn namespace npn observe on-error
    on-marked-down on-marked-up pool-conn-name pool-low-conn pool-max-conn pool-purge-delay port
    proto proxy-v2-options quic-cc-algo redir resolve-net resolve-opts resolve-prefer rise
    set-proxy-v2-tlv-fmt shard sigalgs slowstart sni socks4 source ssl-max-ver ssl-min-ver
    tcp-md5sig tcp-ut usesrc verify verifyhost ws";

fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|each| each == word)
}

/// Whether a line of a backend moves no key.
pub fn is_harmless(words: &[&str]) -> bool {
    match words {
        ["no" | "default", "option", ..] | ["no", "log"] => true,
        ["option", option, ..] => is_among(HARMLESS_OPTIONS, option),
        [keyword, ..] => is_among(HARMLESS, keyword),
        [] => true,
    }
}

/// How many values a server's parameter takes, if it moves no key.
pub fn harmless_parameter(word: &str) -> Option<usize> {
    if is_among(HARMLESS_SERVER_FLAGS, word.strip_prefix("no-").unwrap_or(word)) {
        return Some(0);
    }
    is_among(HARMLESS_SERVER_SETTINGS, word.split('(').next()?).then_some(1)
}
